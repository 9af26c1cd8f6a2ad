import { button, copyButton } from "../lib/buttons.js";
import { el, Slot } from "../lib/dom.js";
import { count, unmasked } from "../lib/format.js";
import { curl } from "../lib/shell.js";
import { requestOf } from "../request.js";
import { containment } from "./containment.js";
import { Editor } from "./editor.js";
import { files } from "./files.js";
import { htmlTable } from "./html-table.js";
import { Listing } from "./listing.js";
import { badge, receipt } from "./receipt.js";
import { Stream } from "./stream.js";
import { verdictOf } from "./verdict.js";

/** @import { Attempt, Entry, Execution, Run } from "../types.js" */
/** @import { Actions } from "./card.js" */

/** One attempt or step: its code, output, files and receipt. Once something follows it, it folds to one line. */
export class AttemptView {
  #listing = new Listing();
  #byline = el("small", { class: "clipped" });
  #stdout = new Stream("stdout", "Output");
  #stderr = new Stream("stderr", "Errors and warnings");
  #source = new Slot();
  #left = new Slot();
  #receipt = new Slot();
  #foot = new Slot();
  #body = el("div", { class: "attempt" });
  #frame = new Slot();
  node = this.#frame.node;

  /**
   * @param {Entry} entry
   * @param {Run} run
   * @param {Attempt} attempt
   * @param {Actions} actions
   */
  constructor(entry, run, attempt, actions) {
    this.entry = entry;
    this.run = run;
    this.attempt = attempt;
    this.actions = actions;
    const parts = [this.#source, this.#stdout, this.#stderr, this.#left, this.#receipt, this.#foot];
    this.#body.append(...parts.map((part) => part.node));
  }

  /** Whether it failed before there was anything to show. */
  get isBlank() {
    const { result, stdout, stderr, code } = this.attempt;
    return this.run.state === "failed" && !result && !stdout && !stderr && !(this.run.prompt && code);
  }

  update() {
    const { run, attempt } = this;
    const { result, code, stage } = attempt;
    const number = run.attempts.indexOf(attempt) + 1;
    const isStep = run.route === "steps";
    const folded = isStep ? Boolean(result) : number < run.attempts.length;
    const failed = Boolean(run.problem) && !result;
    const writing = run.state === "working" && stage === "generated";

    this.#frame.show(folded, () => (folded ? this.#folded(`${isStep ? "Step" : "Attempt"} ${number}`) : this.#body));
    this.#body.hidden = this.isBlank;
    this.#body.classList.toggle("writing", writing);
    // The model's next reply may be the answer, with no code.
    this.#source.show(isStep && !code ? undefined : run.state === "review", () => (code || !isStep) && this.#code());
    this.#listing.show(writing ? code : code.trimEnd());
    if (writing) this.#listing.node.scrollTop = this.#listing.node.scrollHeight;
    const lines = code && !writing && count(code.trimEnd().split("\n").length, "line");
    const byline = [!isStep && number > 1 && `attempt ${number}`, lines, run.model];
    this.#byline.textContent = byline.filter(Boolean).join(" · ");
    this.#stdout.show((result ?? attempt).stdout, result?.stdout_base64);
    this.#stderr.show((result ?? attempt).stderr, result?.stderr_base64);
    this.#left.show(result, () => result && this.#leftBy(result));
    this.#receipt.show(
      result ?? `${run.state} ${stage} ${code !== ""}`,
      () => !failed && receipt(run, attempt, verdictOf(run, attempt)),
    );
    this.#foot.show(result ?? run.state, () => (run.state !== "working" || result ? this.#tools() : null));
  }

  /**
   * The value of a step's last expression, and the files.
   * @param {Execution} result
   */
  #leftBy(result) {
    const made = files(result, { use: this.actions.use });
    if (!made && !result.value && !result.stdout && !result.stderr) {
      return el("p", { class: "silence" }, "The program printed nothing and left no files.");
    }
    const table = htmlTable(result.outputs?.find(({ main }) => main)?.data["text/html"]);
    const value = table ?? (result.value && el("pre", { tabindex: "0" }, result.value));
    const heading = el("div", { class: "heading" }, el("h4", {}, "Value"));
    return el("div", {}, value && el("section", { class: "stream value" }, heading, value), made);
  }

  /** @param {string} name */
  #folded(name) {
    const { result, words, code } = this.attempt;
    const verdict = verdictOf(this.run, this.attempt);
    let gist = result?.status === "error" ? verdict.detail : `${verdict.title}. ${verdict.detail}`;
    if (result?.status === "ok") gist = unmasked(words?.trim().slice(0, 300) || firstLine(code));
    const line = el("span", result?.status === "ok" && words ? { class: "words" } : {}, gist);
    const summary = el("summary", {}, badge(verdict), el("b", {}, name), " ", line);
    return el("details", { class: "fold earlier" }, summary, this.#body);
  }

  #code() {
    const { run, attempt } = this;
    let content = this.#listing.node;
    if (run.state === "review") {
      const editor = new Editor({ "aria-label": "Code to review" }, () => this.actions.approve?.(run));
      editor.box.value = attempt.code.trimEnd();
      editor.paint();
      editor.box.addEventListener("input", () => {
        attempt.code = editor.box.value;
        this.actions.changed?.();
      });
      content = editor.node;
    } else {
      for (const [name, value] of Object.entries({ tabindex: "0", role: "group", "aria-label": "Code" })) {
        content.setAttribute(name, value);
      }
    }
    const fold = el("details", { class: "fold code" }, el("summary", {}, "Code", this.#byline), content);
    fold.open = Boolean(run.prompt) || run.state === "unsent";
    return fold;
  }

  #tools() {
    const { run, attempt, actions } = this;
    const isStep = run.route === "steps";
    if (isStep && !attempt.code) return null;
    const tools = el(
      "div",
      { class: "tools" },
      attempt.code && copyButton("copy", "Copy code", () => attempt.code),
      (attempt.code || !run.prompt) &&
        button("edit", "Open in editor", () => actions.edit(run, isStep ? this.#withEarlierSteps() : attempt.code)),
      !isStep && copyButton("terminal", "Copy as curl", async () => curl(await requestOf(run))),
      run.state === "review" &&
        button("play", "Run this code", () => actions.approve?.(run), { class: "primary approve" }),
    );
    return el("div", {}, !isStep && attempt.result && containment(attempt.result), tools);
  }

  /** The editor has no session, so a step needs those that worked before it. */
  #withEarlierSteps() {
    const steps = this.entry.runs.flatMap(({ route, attempts }) => (route === "steps" ? attempts : []));
    const earlier = steps.slice(0, steps.indexOf(this.attempt)).filter(({ result }) => result?.status === "ok");
    return [...earlier, this.attempt].map(({ code }) => code.trimEnd()).join("\n\n");
  }
}

/**
 * The first line that says something about a program.
 * @param {string} code
 */
export function firstLine(code) {
  const lines = code.slice(0, 2000).trim().split("\n");
  return (lines.find((line) => !/^(import |from |\s*$)/.test(line)) ?? lines[0]).slice(0, 120);
}
