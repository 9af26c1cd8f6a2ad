// Makes the calls, and turns their events into runs.

import { problemOf } from "./api.js";

/** @import { Api } from "./api.js" */
/** @import { Attempt, Body, Execution, Route, Run } from "./types.js" */

/**
 * @param {Route} route
 * @param {Body} body
 * @returns {Run}
 */
export function newRun(route, body) {
  return { route, body, prompt: body.prompt, state: "working", attempts: [] };
}

/** @param {Run} run */
export const lastAttempt = (run) => run.attempts[run.attempts.length - 1];

export class Runner {
  /** @type {Map<Run, AbortController>} */
  #working = new Map();

  /**
   * @param {Api} api
   * @param {(run: Run) => void} changed hears of every event, and last of the run's end
   */
  constructor(api, changed) {
    this.api = api;
    this.changed = changed;
  }

  /**
   * Makes the run's call, or makes it again.
   * @param {Run} run
   */
  async start(run) {
    if (this.#working.has(run)) return;
    const controller = new AbortController();
    this.#working.set(run, controller);
    const progress = new Progress(run);
    this.#describe(run);
    this.changed(run);
    try {
      for await (const { name, data } of this.api.stream(run.route, run.body, controller.signal)) {
        progress.take(name, data);
        if (run.state === "working") this.changed(run);
      }
    } catch (error) {
      run.state = controller.signal.aborted ? "stopped" : "failed";
      if (run.state === "failed") run.problem = problemOf(error);
      if (run.problem?.code === "no_code") lastAttempt(run).code = ""; // a preview, of thinking or withdrawn code
      controller.abort();
    }
    this.#working.delete(run);
    this.changed(run);
  }

  /** @param {Run} run */
  stop(run) {
    this.#working.get(run)?.abort();
  }

  /**
   * Notes the limits that the run meets, since the server's may change later.
   * @param {Run} run
   */
  async #describe(run) {
    const info = this.api.info ?? (await this.api.loadInfo().catch(() => undefined));
    if (!info) return;
    run.profile = info.profiles.find(({ name }) => name === run.body.profile) ?? info.profiles[0];
    run.host = { runtime: info.runtime, shared_kernel: info.shared_kernel };
  }
}

/** Follows one call. The server times the program; the other steps are timed by their events' arrival. */
class Progress {
  #since = performance.now();

  /** @param {Run} run */
  constructor(run) {
    const generated = run.route === "execute" ? run.attempts[0]?.times.generated : undefined; // before a review
    Object.assign(run, { state: "working", attempts: [], problem: undefined });
    this.run = run;
    this.#begin().times.generated = generated;
  }

  /**
   * @param {string} name
   * @param {any} data
   */
  take(name, data) {
    const { run } = this;
    if (name === "result") return this.#end(data);
    if (!["code", "stdout", "stderr", "exit", "attempt"].includes(name)) return;
    const attempt = lastAttempt(run).step ? lastAttempt(run) : this.#begin();
    if (name === "code" && data.draft) this.#drafted(attempt, data.draft);
    else if (name === "code") attempt.code += data.text;
    else if (name === "exit") this.#exited(attempt, data);
    else if (name === "attempt") this.#removed(attempt, data.execution, data.generated_code);
    else {
      attempt[name === "stdout" ? "stdout" : "stderr"] += data.text;
      attempt.step = "ran";
    }
    // A model may think for long before a repair's first word.
    const failed = attempt.result && attempt.result.status !== "ok";
    if (failed && run.attempts.length < (run.body.max_attempts ?? 1)) this.#begin();
  }

  #begin() {
    const step = this.run.route === "execute" ? "sent" : "generated";
    /** @type {Attempt} */
    const attempt = { code: this.run.body.code ?? "", stdout: "", stderr: "", step, times: {} };
    this.run.attempts.push(attempt);
    return attempt;
  }

  /** The milliseconds since the step before. */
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
    this.run.fileNotes = draft.file_notes;
    attempt.code = draft.generated_code;
    attempt.times.generated ??= this.#lap();
    attempt.step = "sent";
  }

  /**
   * @param {Attempt} attempt
   * @param {Execution} result
   */
  #exited(attempt, result) {
    attempt.times.sent = Math.max(this.#lap() - result.duration_ms, result.queued_ms);
    attempt.times.ran = result.duration_ms;
    attempt.step = "removed";
  }

  /**
   * @param {Attempt} attempt
   * @param {Execution} result
   * @param {string} code
   */
  #removed(attempt, result, code) {
    if (attempt.step === "removed") attempt.times.removed = this.#lap();
    else this.#exited(attempt, result);
    Object.assign(attempt, { code, result, stdout: result.stdout, stderr: result.stderr, step: null });
  }

  /** @param {any} answer */
  #end(answer) {
    const { run } = this;
    const attempt = lastAttempt(run);
    if (run.route === "generate") this.#drafted(attempt, answer);
    else if (run.route === "execute") this.#removed(attempt, answer, attempt.code);
    else run.attempts = run.attempts.filter(({ result }) => result); // a repair may have broken off
    run.model = answer.model ?? run.model;
    run.problem = answer.error;
    run.state = run.route === "generate" ? "review" : "done";
  }
}
