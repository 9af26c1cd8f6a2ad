// The Ask half: a thread of tasks, and the box for the next one.

import { onPress, relabel } from "./lib/buttons.js";
import { fill, find } from "./lib/dom.js";
import { anyRan, historyOf, lastAttempt, newRun } from "./request.js";
import { newDraft } from "./state.js";
import { examples, isExample } from "./view/examples.js";
import { Inputs } from "./view/inputs.js";
import { Thread } from "./view/thread.js";

/** @import { Runner } from "./runner.js" */
/** @import { State } from "./state.js" */
/** @import { Entry, Info, Run } from "./types.js" */
/** @import { Actions } from "./view/card.js" */

export class AskPane {
  node = find("#ask", HTMLElement);
  #task = find("#task", HTMLTextAreaElement);
  #go = find("#ask-go", HTMLButtonElement);
  #review = find("#review", HTMLInputElement);
  #oneShot = find("#one-shot", HTMLInputElement);

  /**
   * @param {State} state
   * @param {Runner} runner
   * @param {Actions["edit"]} edit
   */
  constructor(state, runner, edit) {
    this.state = state;
    this.runner = runner;
    this.inputs = new Inputs(find("#ask-form", HTMLFormElement), state, () => this.#draft, {
      sessions: true,
      attached: () => this.focus(),
    });
    this.thread = new Thread(this.node, runner, {
      edit,
      retry: (run) => this.#send(() => this.#retry(run)),
      approve: (run) => this.#send(() => this.#approve(run)),
      use: (file) => this.inputs.attach([file]),
    });
    this.#task.addEventListener("input", () => {
      this.#draft.text = this.#task.value;
      if (this.#task.value === "") this.#draft.returnedBy = undefined;
      state.changed();
    });
    this.#task.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.submit();
    });
    for (const control of [this.#review, this.#oneShot]) {
      control.addEventListener("change", () => {
        state.data[control === this.#review ? "review" : "oneShot"] = control.checked;
        state.changed();
      });
    }
    onPress(this.#go, () => (runner.isBusy(this.#entry) ? runner.stop(this.#entry) : this.submit()));
  }

  /** @param {Info} info */
  showInfo({ model, profiles }) {
    this.inputs.setProfiles(profiles);
    this.node.classList.toggle("modelless", !model);
    find("#no-model", HTMLElement).hidden = Boolean(model);
    const choices = examples(profiles, (task, profile) => {
      const draft = this.#draft;
      draft.text = draft.text.trim() === "" || isExample(draft.text) ? task : `${draft.text.trimEnd()}\n${task}`;
      draft.profile = profile ?? draft.profile;
      this.#changed();
      this.focus();
    });
    fill(find("#examples", HTMLElement), ...choices);
  }

  focus() {
    this.#task.focus({ preventScroll: true });
  }

  update() {
    const [entry, { review, oneShot }] = [this.#entry, this.state.data];
    if (this.#task.value !== this.#draft.text) this.#task.value = this.#draft.text;
    this.#task.placeholder = entry ? "Ask a follow-up…" : "Describe a task, or attach files and ask about them";
    this.#review.checked = review;
    this.#oneShot.checked = oneShot || review; // steps would run unreviewed
    this.#oneShot.disabled = review;
    find("#one-shot-switch", HTMLElement).hidden = !this.#hasFiles;
    this.inputs.update(this.#route === "steps");
    const busy = this.runner.isBusy(entry);
    relabel(this.#go, busy ? "stop" : "arrow", busy ? "Stop" : "Ask");
    this.node.classList.toggle("empty", !entry);
    this.thread.update(entry, this.#route === "steps");
  }

  submit() {
    this.#send(() => {
      const prompt = this.#draft.text.trim();
      if (!prompt) return this.focus();
      const returned = this.#entry?.runs.find(({ id }) => id === this.#draft.returnedBy);
      this.#ask(prompt, returned);
    });
  }

  get #entry() {
    return this.state.shown("ask");
  }

  get #draft() {
    return this.#entry?.draft ?? this.state.data.task;
  }

  get #hasFiles() {
    return (
      this.#draft.files.length > 0 || Boolean(this.#entry?.runs.some((run) => run.route === "steps" && anyRan(run)))
    );
  }

  /** @returns {Run["route"]} what the box would send now */
  get #route() {
    if (this.state.data.review) return "generate";
    return this.#hasFiles && !this.state.data.oneShot ? "steps" : "ask";
  }

  /**
   * Sends something once every attached file has been read, unless the thread is at work or was left meanwhile.
   * @param {() => void} send
   */
  async #send(send) {
    const draft = this.#draft;
    await this.inputs.ready();
    if (draft === this.#draft && !this.runner.isBusy(this.#entry)) send();
  }

  /** @param {Run} run */
  #retry(run) {
    const { text, returnedBy } = this.#draft;
    if (run.route !== "execute") return this.#ask((returnedBy === run.id && text.trim()) || (run.prompt ?? ""), run);
    const input = this.inputs.take(false);
    if (input) this.#start(newRun("execute", input, { prompt: run.prompt, code: run.code }), run);
  }

  /** @param {Run} run */
  #approve(run) {
    const [entry, input] = [this.#entry, this.inputs.take(false)];
    if (!entry || !input || run.state !== "review") return;
    Object.assign(run, { route: "execute", code: lastAttempt(run).code, input, history: undefined });
    this.thread.follow(run === entry.runs.at(-1));
    this.runner.start(entry, run);
  }

  /**
   * @param {string} prompt
   * @param {Run} [earlier] the run that this one tries again
   */
  #ask(prompt, earlier) {
    const input = this.inputs.take(this.#route === "steps");
    if (!input) return;
    if (this.#draft.text.trim() === prompt) Object.assign(this.#draft, { text: "", returnedBy: undefined });
    this.#start(newRun(this.#route, input, { prompt }), earlier);
  }

  /**
   * @param {Run} run
   * @param {Run} [earlier] gives up its place if it is the same task and has nothing to show
   */
  async #start(run, earlier) {
    const entry = this.#entry ?? this.#newThread();
    if (earlier && earlier.prompt === run.prompt && !anyRan(earlier) && !earlier.answer) {
      entry.runs = entry.runs.filter((other) => other !== earlier);
    }
    if (run.route !== "execute") run.history = historyOf(entry.runs);
    entry.runs.push(run);
    this.thread.follow(true);
    const done = this.runner.start(entry, run);
    this.#changed();
    await done;
    if (run.state !== "failed" || run.route === "execute" || anyRan(run) || entry.draft.text !== "") return;
    Object.assign(entry.draft, { text: run.prompt, returnedBy: run.id });
    this.#changed();
  }

  /** @returns {Entry} */
  #newThread() {
    const { data } = this.state;
    const entry = this.state.add("ask");
    [entry.draft, data.task, data.open.ask] = [data.task, newDraft(), entry.id];
    return entry;
  }

  /** Shows a change of the draft at once, before a key can be typed into the old text. */
  #changed() {
    this.state.changed();
    this.update();
  }
}
