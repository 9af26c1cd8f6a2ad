import { el, fill, Slot } from "../lib/dom.js";
import { unmasked } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { AttemptView } from "./attempt.js";
import { notice } from "./notice.js";

/** @import { Run, WireFile } from "../types.js" */

/**
 * @typedef {object} Actions What a card's buttons do.
 * @property {(run: Run) => void} retry
 * @property {(run: Run) => void} [approve] runs reviewed code
 * @property {(run: Run, code: string) => void} edit
 * @property {(file: WireFile) => void} use
 */

/** One run: its task, each of its attempts, and what went wrong. */
export class Card {
  /** @type {AttemptView[]} */
  #views = [];
  #attempts = el("div", { class: "slot" });
  #notes = new Slot();
  #problem = new Slot();

  /**
   * @param {Run} run
   * @param {Actions} actions
   */
  constructor(run, actions) {
    this.run = run;
    this.actions = actions;
    const parts = [task(run), this.#attempts, this.#notes.node, this.#problem.node];
    this.node = el("article", { class: "card", tabindex: "-1" }, ...parts);
  }

  update() {
    const { run, actions } = this;
    const focused = this.node.contains(document.activeElement);
    this.node.dataset.state = run.state;
    if (this.#views.some((view, i) => view.attempt !== run.attempts[i])) {
      this.#views = [];
      fill(this.#attempts);
    }
    for (const attempt of run.attempts.slice(this.#views.length)) {
      const view = new AttemptView(run, attempt, actions);
      this.#views.push(view);
      this.#attempts.append(view.node);
    }
    for (const view of this.#views) view.update();
    this.#notes.show(run.fileNotes, () => run.fileNotes && fileNotes(run.fileNotes));
    this.#problem.show(run.problem, () => run.problem && notice(run.problem, () => actions.retry(run)));
    if (focused && !this.node.contains(document.activeElement)) this.node.focus({ preventScroll: true });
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
function task({ prompt, body }) {
  if (!prompt) return null;
  const names = (body.files ?? []).map(({ name }) => unmasked(name)).join(", ");
  return el(
    "header",
    {},
    el("h3", { class: prompt.length > 160 ? "long" : "short", dir: "auto" }, prompt),
    names && el("p", {}, icon("clip"), el("span", { class: "clipped" }, names)),
  );
}
