// The Run half: an editor, and the result of its last run.

import { onPress, relabel } from "./lib/buttons.js";
import { fill, find } from "./lib/dom.js";
import { keepDraft } from "./lib/store.js";
import { newRun } from "./runner.js";
import { Card } from "./view/card.js";
import { Editor } from "./view/editor.js";
import { Inputs } from "./view/inputs.js";

/** @import { History } from "./history.js" */
/** @import { Runner } from "./runner.js" */
/** @import { Entry, Info, Run } from "./types.js" */

export class RunPane {
  node = find("#run", HTMLElement);
  #form = find("#run-form", HTMLFormElement);
  #stdin = find("#stdin", HTMLTextAreaElement);
  #go = find("#run-go", HTMLButtonElement);
  #outcome = find("#outcome", HTMLElement);
  #editor = new Editor({ id: "code", "aria-describedby": "editor-help", placeholder: "# Type or paste Python" }, () =>
    this.#submit(),
  );
  inputs = new Inputs(this.#form);
  /** @type {Entry | undefined} */
  entry;
  /** @type {Card | undefined} */
  #card;

  /**
   * @param {Runner} runner
   * @param {History} history
   */
  constructor(runner, history) {
    this.runner = runner;
    this.history = history;
    find("#editor", HTMLElement).append(this.#editor.node);
    keepDraft(this.#editor.box);
    keepDraft(this.#stdin);
    this.#editor.paint();
    this.#showStdin();
    this.#stdin.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#submit();
    });
    onPress(this.#go, () => (this.#working ? runner.stop(this.#working) : this.#submit()));
    this.update();
  }

  /** @param {Info} info */
  showInfo({ profiles }) {
    this.inputs.setProfiles(profiles);
  }

  /** @param {Entry} entry */
  open(entry) {
    this.entry = entry;
    this.#card = new Card(entry.runs[0], {
      retry: (run) => this.runner.start(run),
      edit: (run, code) => this.edit(run, code),
      use: (file) => this.inputs.attach([file]),
    });
    fill(this.#outcome, this.#card.node);
    this.update();
  }

  /**
   * Loads code into the editor, with all that its run was given.
   * @param {Run} run
   * @param {string} code
   */
  edit(run, code) {
    this.inputs.restore(run.body);
    if (run.body.stdin) {
      this.#stdin.value = run.body.stdin;
      this.#stdin.dispatchEvent(new Event("input"));
      this.#showStdin();
    }
    this.#editor.replace(code);
  }

  focus() {
    this.#editor.box.focus();
  }

  update() {
    this.#card?.update();
    relabel(this.#go, this.#working ? "stop" : "play", this.#working ? "Stop" : "Run");
  }

  get #working() {
    return this.entry?.runs.find((run) => run.state === "working");
  }

  #showStdin() {
    find("#stdin-part", HTMLDetailsElement).open = this.#stdin.value !== "";
  }

  async #submit() {
    const fields = await this.inputs.fields();
    const code = this.#editor.box.value.trim() ? this.#editor.box.value : undefined;
    if (this.#working) return;
    if (!code && !fields.files?.some(({ name }) => name === "main.py")) return this.focus();
    const entry = this.history.add("run");
    const run = newRun("execute", { code, stdin: this.#stdin.value || undefined, ...fields });
    entry.runs.push(run);
    this.runner.start(run);
    this.open(entry);
    this.#outcome.scrollIntoView({ block: "nearest" });
  }
}
