import { button } from "../lib/buttons.js";
import { el, fill, Slot } from "../lib/dom.js";
import { count, unmasked } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { Activity } from "./activity.js";
import { answer } from "./answer.js";
import { AttemptView } from "./attempt.js";
import { containment } from "./containment.js";
import { notice } from "./notice.js";

/** @import { Entry, Run, WireFile } from "../types.js" */

/**
 * @typedef {object} Actions What a card's buttons do.
 * @property {(run: Run) => void} retry
 * @property {(run: Run) => void} [approve] runs reviewed code
 * @property {() => void} [changed] hears that reviewed code was edited
 * @property {(run: Run, code: string) => void} edit
 * @property {(file: WireFile) => void} use
 * @property {(entry: Entry, run: Run, name: string) => void} [fetch] downloads a file that a run left in its session
 */

/** One run: its task, its answer if it worked in steps, each of its attempts, and what went wrong. */
export class Card {
  /** @type {AttemptView[]} */
  #views = [];
  #activity = new Activity();
  #answer = new Slot();
  #attempts = el("div", { class: "attempts" });
  #count = el("summary");
  #work = el("details", { class: "fold work" }, this.#count);
  #containment = new Slot();
  #how = el("div", { class: "how" }, this.#work, this.#containment.node);
  #task = new Slot();
  #notes = new Slot();
  #problem = new Slot();
  /** @type {boolean | undefined} */
  #answered;

  /**
   * @param {Entry} entry
   * @param {Run} run
   * @param {Actions} actions
   */
  constructor(entry, run, actions) {
    this.entry = entry;
    this.run = run;
    this.actions = actions;
    if (run.route === "steps") this.#work.append(this.#attempts);
    const body = run.route === "steps" ? [this.#activity.node, this.#answer.node, this.#how] : [this.#attempts];
    const parts = [this.#task.node, ...body, this.#notes.node, this.#problem.node];
    this.node = el("article", { class: "card", tabindex: "-1" }, ...parts);
  }

  update() {
    const { entry, run, actions } = this;
    const focused = this.node.contains(document.activeElement);
    this.node.dataset.state = run.state;
    this.#task.show(run.afresh ?? run.input, () => task(run));
    if (this.#views.some((view, i) => view.attempt !== run.attempts[i])) {
      this.#views = [];
      fill(this.#attempts);
    }
    for (const attempt of run.attempts.slice(this.#views.length)) {
      const view = new AttemptView(entry, run, attempt, actions);
      this.#views.push(view);
      this.#attempts.append(view.node);
    }
    for (const view of this.#views) view.update();
    if (run.route === "steps") this.#updateSteps();
    this.#notes.show(run.fileNotes, () => run.fileNotes && fileNotes(run.fileNotes));
    this.#problem.show(run.problem ?? run.state, () => this.#trouble());
    if (focused && !this.node.contains(document.activeElement)) this.node.focus({ preventScroll: true });
  }

  #updateSteps() {
    const { entry, run } = this;
    const session = entry.sessions.find(({ id }) => id === run.session);
    const activity = run.state === "working" ? entry.activity : undefined;
    const results = run.attempts.flatMap(({ result }) => result ?? []);
    const answered = run.state === "done" && Boolean(run.answer);
    this.#activity.show(activity);
    this.#answer.show(run.state, () => run.state === "done" && answer(entry, run, this.actions));

    const failed = results.filter(({ status }) => status !== "ok").length;
    const label = results.length > 0 ? count(results.length, "step") + (failed ? `, ${failed} failed` : "") : "Steps";
    if (this.#count.textContent !== label) this.#count.textContent = label;
    if (answered !== this.#answered) this.#work.open = !answered; // after that it is the reader's to fold
    this.#answered = answered;
    this.#how.hidden = Boolean(activity) || this.#views.every((view) => view.isBlank);

    const last = results.at(-1);
    const fate = JSON.stringify([last?.container, session?.container, session?.unheard, session?.end?.fate]);
    this.#containment.show(fate, () => last && containment(last, session));
  }

  #trouble() {
    const { run } = this;
    const retry = () => this.actions.retry(run);
    if (run.problem) return notice(run.problem, retry);
    const failed = run.route === "steps" ? !run.answer : run.prompt && run.attempts.at(-1)?.result?.status !== "ok";
    const again = run.state === "stopped" || (run.state === "done" && failed);
    return again && el("div", {}, button("again", "Try again", retry, { class: "retry" }));
  }
}

/** @param {string} notes */
function fileNotes(notes) {
  const items = notes.split("\n").map((note) => el("li", {}, unmasked(note)));
  return el(
    "aside",
    { class: "file-notes", "aria-label": "Notes on the files" },
    el("strong", {}, "How the model was told to read your files"),
    el("ul", {}, ...items),
  );
}

/** @param {Run} run */
function task({ prompt, input, afresh }) {
  const names = input.files.map(({ name }) => unmasked(name)).join(", ");
  if (!prompt && !names) return null;
  return el(
    "header",
    {},
    prompt && el("h3", { class: prompt.length > 160 ? "long" : "short", dir: "auto" }, prompt),
    names && el("p", {}, icon("clip"), el("span", { class: "clipped" }, names)),
    afresh && el("p", {}, icon("again"), "In a new session, without the earlier steps' variables and files"),
  );
}
