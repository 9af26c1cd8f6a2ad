// Does an entry's work, one piece at a time: a run, or its steps again.

import { problemOf } from "./api.js";
import { Progress } from "./progress.js";
import { lastAttempt, requestOf } from "./request.js";
import { isGone, Sessions } from "./sessions.js";

/** @import { Api } from "./api.js" */
/** @import { State } from "./state.js" */
/** @import { Entry, Problem, Run } from "./types.js" */

export class Runner {
  /** @type {Map<Entry, AbortController>} */
  #working = new Map();

  /**
   * @param {Api} api
   * @param {State} state
   * @param {{started: () => void, ended: (problem: Problem | undefined) => void}} listeners hear that a
   *   program has started, and that a piece of work has ended
   */
  constructor(api, state, listeners) {
    this.api = api;
    this.state = state;
    this.listeners = listeners;
    this.sessions = new Sessions(api, state, (entry) => this.isBusy(entry));
  }

  /** @param {Entry | undefined} entry */
  isBusy(entry) {
    return entry !== undefined && this.#working.has(entry);
  }

  /** @param {Entry | undefined} entry */
  stop(entry) {
    if (entry) this.#working.get(entry)?.abort();
  }

  /** Hangs up on all work, and closes every session. */
  async leave() {
    for (const controller of this.#working.values()) controller.abort();
    await Promise.all(this.state.data.entries.map((entry) => this.sessions.close(entry, "You signed out.")));
  }

  /**
   * @param {Entry} entry
   * @param {Run} run one of its runs
   */
  start(entry, run) {
    return this.#work(entry, async (signal) => {
      const progress = new Progress(run);
      this.state.changed();
      try {
        await this.#call(entry, run, progress, signal);
      } catch (error) {
        run.state = signal.aborted ? "stopped" : "failed";
        if (!signal.aborted) run.problem = problemOf(error);
        if (run.problem?.code === "no_code") lastAttempt(run).code = ""; // a preview, of thinking or withdrawn code
      }
      if (run.problem && isGone(run.problem)) run.problem = this.sessions.lost(entry, run.problem);
      return run.problem;
    });
  }

  /**
   * Runs a thread's steps again in a new session.
   * @param {Entry} entry
   */
  replay(entry) {
    return this.#work(entry, async (signal) => {
      try {
        await this.sessions.replay(entry, signal);
      } catch (error) {
        if (!signal.aborted) entry.problem = problemOf(error);
      }
      return entry.problem;
    });
  }

  /**
   * @param {Entry} entry
   * @param {(signal: AbortSignal) => Promise<Problem | undefined>} work
   */
  async #work(entry, work) {
    if (this.isBusy(entry)) return;
    const controller = new AbortController();
    this.#working.set(entry, controller);
    entry.problem = undefined;
    const problem = await work(controller.signal);
    this.#working.delete(entry);
    entry.activity = undefined;
    if (entry !== this.state.shown("ask")) this.sessions.close(entry, "It was closed because you had left the thread.");
    this.state.changed();
    this.listeners.ended(problem);
  }

  /**
   * @param {Entry} entry
   * @param {Run} run
   * @param {Progress} progress
   * @param {AbortSignal} signal
   */
  async #call(entry, run, progress, signal) {
    const session = run.route === "steps" ? await this.sessions.prepare(entry, run, signal) : undefined;
    if (session) progress.restartClock();
    const { path, body } = await requestOf(run, session?.id);
    for await (const { name, data } of this.api.stream(path, body, signal)) {
      progress.take(name, data);
      if (name === "start") this.listeners.started();
      if (session && name === "start") session.container = data.container;
      if (name === "attempt") this.state.changed();
      else this.state.streamed();
    }
  }
}
