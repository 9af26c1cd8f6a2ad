// Turns a call's events into its run's attempts.

import { lastAttempt, mayHaveRun, most } from "./request.js";

/** @import { Attempt, Execution, Run } from "./types.js" */

/** Follows one call. The server times the program; the other stages are timed by their events' arrival. */
export class Progress {
  #since = performance.now();

  /** @param {Run} run */
  constructor(run) {
    const generated = run.attempts[0]?.times.generated; // before a review
    Object.assign(run, { state: "working", attempts: [] });
    this.run = run;
    this.#begin().times.generated = generated;
  }

  /** Leaves the time so far out of the first stage. */
  restartClock() {
    this.#lap();
  }

  /**
   * @param {string} name
   * @param {any} data
   */
  take(name, data) {
    const { run } = this;
    if (name === "result") return this.#end(data);
    if (!["code", "start", "stdout", "stderr", "exit", "attempt"].includes(name)) return;
    const attempt = lastAttempt(run).stage ? lastAttempt(run) : this.#begin();
    if (name === "code" && data.draft) this.#drafted(attempt, data.draft);
    else if (name === "code") attempt.code += data.text;
    else if (name === "exit") this.#exited(attempt, data);
    else if (name === "start") this.#started(attempt);
    else if (name === "attempt") this.#attempted(attempt, data);
    else {
      attempt[name === "stdout" ? "stdout" : "stderr"] += data.text;
      attempt.stage = "ran";
    }
  }

  #begin() {
    const stage = this.run.route === "execute" ? "sent" : "generated";
    /** @type {Attempt} */
    const attempt = { code: this.run.code ?? "", stdout: "", stderr: "", stage, times: {} };
    this.run.attempts.push(attempt);
    return attempt;
  }

  /** The milliseconds since the stage before. */
  #lap() {
    const before = this.#since;
    this.#since = performance.now();
    return this.#since - before;
  }

  /**
   * @param {Attempt} attempt
   * @param {{generated_code: string, model: string, file_notes?: string}} draft
   */
  #drafted(attempt, draft) {
    this.run.model = draft.model;
    this.run.fileNotes = draft.file_notes ?? this.run.fileNotes;
    attempt.code = draft.generated_code;
    attempt.times.generated ??= this.#lap();
    attempt.stage = "sent";
  }

  /** @param {Attempt} attempt */
  #started(attempt) {
    attempt.times.sent = (attempt.times.sent ?? 0) + this.#lap();
    attempt.stage = "ran";
  }

  /**
   * @param {Attempt} attempt
   * @param {Execution} result
   */
  #exited(attempt, result) {
    const lap = this.#lap();
    attempt.times.sent ??= Math.max(lap - result.duration_ms, result.queued_ms);
    attempt.times.ran = result.duration_ms;
    attempt.stage = "removed";
  }

  /**
   * @param {Attempt} attempt
   * @param {{generated_code: string, execution: Execution, text?: string, output?: string}} data
   */
  #attempted(attempt, { generated_code: code, execution, text: words, output }) {
    this.#finished(Object.assign(attempt, { code, words, output }), execution);
    const { route, attempts } = this.run;
    // A model may think for long before its next word.
    if (route === "steps" || (execution.status !== "ok" && attempts.length < most.attempts)) this.#begin();
  }

  /**
   * @param {Attempt} attempt
   * @param {Execution} result
   */
  #finished(attempt, result) {
    if (attempt.stage === "removed") attempt.times.removed = this.#lap();
    else this.#exited(attempt, result);
    Object.assign(attempt, { result, stdout: "", stderr: "", stage: null });
  }

  /** @param {any} answer */
  #end(answer) {
    const { run } = this;
    const attempt = lastAttempt(run);
    if (run.route === "generate") this.#drafted(attempt, answer);
    else if (run.route === "execute") this.#finished(attempt, answer);
    else run.attempts = run.attempts.filter(mayHaveRun); // the last reply was words, or its code never ran
    run.model = answer.model ?? run.model;
    run.fileNotes = answer.file_notes ?? run.fileNotes;
    Object.assign(run, {
      problem: answer.error,
      answer: answer.answer,
      warning: answer.warning,
      stateLost: answer.state_lost,
    });
    run.state = run.route === "generate" ? "review" : "done";
  }
}
