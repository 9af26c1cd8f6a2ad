import { button, copyButton } from "../lib/buttons.js";
import { el, Slot } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { curl } from "../lib/shell.js";
import { containment } from "./containment.js";
import { Editor } from "./editor.js";
import { files } from "./files.js";
import { Listing } from "./listing.js";
import { badge, receipt } from "./receipt.js";
import { Stream } from "./stream.js";
import { verdictOf } from "./verdict.js";

/** @import { Attempt, Run } from "../types.js" */
/** @import { Actions } from "./card.js" */

/** One attempt: its code, output, files and receipt. Once a repair follows it, it folds to one line. */
export class AttemptView {
  #listing = new Listing();
  #byline = el("small", { class: "clipped" });
  #stdout = new Stream("stdout", "Output");
  #stderr = new Stream("stderr", "Errors and warnings");
  #source = new Slot();
  #files = new Slot();
  #receipt = new Slot();
  #foot = new Slot();
  #body = el("div", { class: "attempt" });
  #frame = new Slot();
  node = this.#frame.node;

  /**
   * @param {Run} run
   * @param {Attempt} attempt
   * @param {Actions} actions
   */
  constructor(run, attempt, actions) {
    this.run = run;
    this.attempt = attempt;
    this.actions = actions;
    const parts = [this.#source, this.#stdout, this.#stderr, this.#files, this.#receipt, this.#foot];
    this.#body.append(...parts.map((part) => part.node));
  }

  update() {
    const { run, attempt } = this;
    const { result, code, step } = attempt;
    const number = run.attempts.indexOf(attempt) + 1;
    const superseded = number < run.attempts.length;
    const failed = run.state === "failed" && !result;
    const writing = run.state === "working" && step === "generated";
    const verdict = verdictOf(run, attempt);

    this.#frame.show(superseded, () => (superseded ? this.#folded(number) : this.#body));
    this.#body.hidden = failed && !attempt.stdout && !attempt.stderr && !(run.prompt && code);
    this.#body.classList.toggle("writing", writing);
    this.#source.show(run.state === "review", () => this.#code());
    this.#listing.show(writing ? code : code.trimEnd());
    if (writing) this.#listing.node.scrollTop = this.#listing.node.scrollHeight;
    const lines = code && !writing && count(code.trimEnd().split("\n").length, "line");
    this.#byline.textContent = [number > 1 && `attempt ${number}`, lines, run.model].filter(Boolean).join(" · ");
    this.#stdout.show(attempt.stdout, result?.stdout_base64);
    this.#stderr.show(attempt.stderr, result?.stderr_base64);
    this.#files.show(result, () => result && (files(result, this.actions.use) ?? this.#silence()));
    this.#receipt.show(result ?? `${run.state} ${step}`, () => !failed && receipt(run, attempt, verdict));
    this.#foot.show(result ?? run.state, () => (run.state !== "working" || result ? this.#tools() : null));
  }

  #silence() {
    const silent = !this.attempt.stdout && !this.attempt.stderr;
    return silent && el("p", { class: "silence" }, "The program printed nothing and left no files.");
  }

  /** @param {number} number */
  #folded(number) {
    const verdict = verdictOf(this.run, this.attempt);
    const why = this.attempt.result?.status === "error" ? verdict.detail : `${verdict.title}. ${verdict.detail}`;
    const summary = el("summary", {}, badge(verdict), el("b", {}, `Attempt ${number}`), " ", el("span", {}, why));
    return el("details", { class: "fold earlier" }, summary, this.#body);
  }

  #code() {
    const { run, attempt } = this;
    let content = this.#listing.node;
    if (run.state === "review") {
      const editor = new Editor({ "aria-label": "Code to review" }, () => this.actions.approve?.(run));
      editor.box.value = attempt.code.trimEnd();
      editor.paint();
      editor.box.addEventListener("input", () => Object.assign(attempt, { code: editor.box.value }));
      content = editor.node;
    } else {
      for (const [name, value] of Object.entries({ tabindex: "0", role: "group", "aria-label": "Code" })) {
        content.setAttribute(name, value);
      }
    }
    const fold = el("details", { class: "fold code" }, el("summary", {}, "Code", this.#byline), content);
    fold.open = Boolean(run.prompt);
    return fold;
  }

  #tools() {
    const { run, attempt, actions } = this;
    const tools = el(
      "div",
      { class: "tools" },
      attempt.code && copyButton("copy", "Copy code", () => attempt.code),
      attempt.code && button("edit", "Open in editor", () => actions.edit(run, attempt.code)),
      copyButton("terminal", "Copy as curl", () => curl(run)),
      run.state === "review" &&
        button("play", "Run this code", () => actions.approve?.(run), { class: "primary approve" }),
    );
    return el("div", {}, attempt.result && containment(run, attempt.result), tools);
  }
}
