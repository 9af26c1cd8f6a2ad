// The Run half: an editor, and the result of its last run.

import { onPress, relabel } from "./lib/buttons.js";
import { fill, find } from "./lib/dom.js";
import { newRun } from "./request.js";
import { Card } from "./view/card.js";
import { Editor } from "./view/editor.js";
import { Inputs } from "./view/inputs.js";

/** @import { Runner } from "./runner.js" */
/** @import { State } from "./state.js" */
/** @import { Draft, Info, Input, Run } from "./types.js" */

export class RunPane {
  node = find("#run", HTMLElement);
  #stdin = find("#stdin", HTMLTextAreaElement);
  #go = find("#run-go", HTMLButtonElement);
  #outcome = find("#outcome", HTMLElement);
  #editor = new Editor({ id: "code", "aria-describedby": "editor-help", placeholder: "# Type or paste Python" }, () =>
    this.submit(),
  );
  /** @type {Card | undefined} */
  #card;

  /**
   * @param {State} state
   * @param {Runner} runner
   */
  constructor(state, runner) {
    this.state = state;
    this.runner = runner;
    this.inputs = new Inputs(find("#run-form", HTMLFormElement), state, () => this.#draft, {
      sessions: false,
      attached: () => this.focus(),
    });
    find("#editor", HTMLElement).append(this.#editor.node);
    for (const box of [this.#editor.box, this.#stdin]) {
      box.addEventListener("input", () => {
        this.#draft[box === this.#stdin ? "stdin" : "text"] = box.value;
        state.changed();
      });
    }
    onPress(this.#go, () => (runner.isBusy(this.#entry) ? runner.stop(this.#entry) : this.submit()));
  }

  /** @param {Info} info */
  showInfo({ profiles }) {
    this.inputs.setProfiles(profiles);
  }

  /**
   * Loads code into the editor, with all that its run was given and nothing else.
   * What the editor held goes into the list, unless it is there already.
   * @param {Run} run
   * @param {string} code
   */
  edit(run, code) {
    const draft = this.#draft;
    const blank = draft.text.trim() === "" && !draft.stdin && draft.files.length === 0;
    const listed = this.state.data.entries
      .flatMap(({ runs }) => runs)
      .some(({ input, attempts }) => attempts.some((attempt) => holds(draft, attempt.code, input)));
    const setAside = !blank && !listed && !holds(draft, code, run.input);
    if (setAside) {
      const unsent = newRun("execute", draft, { code: draft.text });
      unsent.attempts.push({ code: draft.text, stdout: "", stderr: "", stage: "sent", times: {} });
      this.state.add("run").runs.push(unsent);
    }
    Object.assign(draft, run.input, { stdin: run.input.stdin });
    this.#editor.replace(code);
    this.inputs.say(setAside ? "What the editor held is now in the list of runs, marked “not run”." : "");
    this.state.changed();
    this.update();
  }

  focus() {
    this.#editor.box.focus();
  }

  update() {
    const [entry, { text, stdin = "" }] = [this.#entry, this.#draft];
    if (this.#editor.box.value !== text) {
      this.#editor.box.value = text;
      this.#editor.paint();
    }
    if (this.#stdin.value !== stdin) {
      this.#stdin.value = stdin;
      find("#stdin-part", HTMLDetailsElement).open = stdin !== "";
    }
    this.inputs.update(false);
    if (entry && entry.runs[0] !== this.#card?.run) {
      this.#card = new Card(entry, entry.runs[0], {
        retry: (run) => this.#retry(run),
        edit: (run, code) => this.edit(run, code),
        use: (file) => this.inputs.attach([file]),
      });
      fill(this.#outcome, this.#card.node);
    }
    this.#card?.update();
    const busy = this.runner.isBusy(entry);
    relabel(this.#go, busy ? "stop" : "play", busy ? "Stop" : "Run");
  }

  async submit() {
    await this.inputs.ready();
    if (this.runner.isBusy(this.#entry)) return;
    const { text, files, stdin } = this.#draft;
    const code = text.trim() ? text : undefined;
    if (!code && !files.some(({ name }) => name === "main.py")) return this.focus();
    const input = this.inputs.take(false);
    if (!input) return;
    const entry = this.state.add("run");
    entry.runs.push(newRun("execute", { ...input, stdin }, { code }));
    this.state.data.open.run = entry.id;
    this.runner.start(entry, entry.runs[0]);
    this.update();
    this.#outcome.scrollIntoView({ block: "nearest" });
  }

  get #entry() {
    return this.state.shown("run");
  }

  get #draft() {
    return this.state.data.editor;
  }

  /**
   * What is sent is always what the editor shows, so an older run is loaded into it first.
   * @param {Run} run
   */
  #retry(run) {
    const latest = this.state.data.entries.find(({ mode }) => mode === "run");
    if (run !== latest?.runs[0]) this.edit(run, run.code ?? "");
    this.submit();
  }
}

/**
 * @param {Draft} draft
 * @param {string} code
 * @param {Input} input
 */
function holds(draft, code, input) {
  const ids = (/** @type {Input} */ { files }) => files.map(({ id }) => id).join();
  return draft.text === code && (draft.stdin ?? "") === (input.stdin ?? "") && ids(draft) === ids(input);
}
