// The sessions that threads work in. A key may hold only a few, so a tab closes each as soon as it has moved on.

import { Failure, problemOf } from "./api.js";
import { unmasked } from "./lib/format.js";
import { ended } from "./view/verdict.js";

/** @import { Api } from "./api.js" */
/** @import { State } from "./state.js" */
/** @import { Attachment, Entry, Execution, Problem, Run, Session } from "./types.js" */

/** @param {Problem} problem */
export const isGone = ({ code, field }) => code === "not_found" && field === "session";

/** @param {Entry} entry */
export function openSession(entry) {
  const session = entry.sessions.at(-1);
  return session?.end ? undefined : session;
}

/**
 * The steps that made the state of a thread's last session. One that met a limit would only meet it again.
 * @param {Entry} entry
 */
export function stepsToReplay(entry) {
  const id = entry.sessions.at(-1)?.id;
  return entry.runs
    .filter((run) => id && (run.replayedIn ?? run.session) === id)
    .flatMap((run) => run.attempts.map(({ code, result }, i) => ({ run, number: i + 1, code, status: result?.status })))
    .filter(({ status }) => status === "ok" || status === "error");
}

/**
 * @param {Session} session
 * @param {string} name
 */
const fileRoute = (session, name) => `sessions/${session.id}/files/${encodeURIComponent(name)}`;

export class Sessions {
  /**
   * @param {Api} api
   * @param {State} state
   * @param {(entry: Entry) => boolean} isBusy
   */
  constructor(api, state, isBusy) {
    this.api = api;
    this.state = state;
    this.isBusy = isBusy;
  }

  /**
   * Gives a run a session with its profile and exactly its attached files.
   * @param {Entry} entry
   * @param {Run} run
   * @param {AbortSignal} signal
   */
  async prepare(entry, run, signal) {
    let session = openSession(entry);
    if (session?.profile !== run.input.profile) {
      run.afresh = stepsToReplay(entry).length > 0;
      this.#report(entry, "Starting a container");
      await this.close(entry, "It was closed because the profile was changed.");
      session = await this.#open(entry, run.input.profile, signal);
    }
    run.session = session.id;
    await this.#sendFiles(entry, session, run.input.files, signal);
    entry.activity = undefined;
    this.state.changed();
    return session;
  }

  /**
   * @param {Entry} entry
   * @param {AbortSignal} signal
   */
  async replay(entry, signal) {
    const [steps, old] = [stepsToReplay(entry), entry.sessions[entry.sessions.length - 1]];
    const session = await this.#open(entry, old.profile, signal);
    /** @type {string[]} */
    const differences = [];
    try {
      for (const [i, { run, number, code, status }] of steps.entries()) {
        await this.#sendFiles(entry, session, run.input.files, signal);
        this.#report(entry, `Running step ${i + 1} of ${steps.length} again`, i / steps.length);
        const result = await this.#execute(session, code, signal);
        if (result.status === status && !result.state_lost) continue;
        const { title, detail } = ended(result);
        differences.push(`Step ${number} of “${run.prompt?.slice(0, 60)}”: ${title}. ${detail}`);
      }
    } catch (error) {
      this.close(entry, "Its steps were not all run again.");
      entry.sessions.pop(); // so that the offer stands
      throw error;
    }
    for (const { run } of steps) run.replayedIn = session.id;
    session.differences = differences;
  }

  /**
   * Asks whether a thread's session is still open. Without an answer it is taken to be.
   * @param {Entry | undefined} entry
   */
  async check(entry) {
    const session = entry && openSession(entry);
    if (!session || this.isBusy(entry)) return;
    const problem = await this.api.call("GET", `sessions/${session.id}`).then(() => undefined, problemOf);
    if (problem && isGone(problem) && session === openSession(entry)) this.lost(entry, problem);
  }

  /**
   * Notes that the server no longer has a thread's session.
   * @param {Entry} entry
   * @param {Problem} problem the server's
   * @returns {Problem} the same for a task that met it
   */
  lost(entry, problem) {
    const session = openSession(entry);
    const why = /equal share/.test(problem.message)
      ? "It was ended to make room for another key."
      : "It expired, or the server was restarted.";
    if (session) session.end = { why, fate: "unseen" };
    this.state.changed();
    return { code: "session_ended", message: "If this needs what earlier steps made, run them again first." };
  }

  /**
   * @param {Entry} entry
   * @param {string} why
   */
  async close(entry, why) {
    const session = openSession(entry);
    if (!session) return;
    session.end = { why, fate: "unseen" };
    this.state.changed();
    try {
      const answer = await this.api.call("DELETE", `sessions/${session.id}`, { keepalive: true });
      session.end.fate = answer.cleanup_success ? "removed" : "unconfirmed";
    } catch (error) {
      if (!isGone(problemOf(error))) session.end.fate = "unconfirmed"; // the server ends it when it has been idle
    }
    this.state.changed();
  }

  /**
   * Closes those of the threads that are not at work.
   * @param {string} why
   */
  closeIdle(why) {
    const idle = this.state.data.entries.filter((entry) => !this.isBusy(entry));
    return Promise.all(idle.map((entry) => this.close(entry, why)));
  }

  /**
   * @param {Session} session
   * @param {string} name
   */
  file(session, name) {
    return this.api.download(fileRoute(session, name));
  }

  /**
   * @param {Entry} entry
   * @param {string} profile
   * @param {AbortSignal} signal
   */
  async #open(entry, profile, signal) {
    this.#report(entry, "Starting a container");
    await this.closeIdle("It was closed when another thread needed one.");
    const { id } = await this.api.call("POST", "sessions", { body: { profile: profile || undefined }, signal });
    /** @type {Session} */
    const session = { id, profile, uploaded: [] };
    entry.sessions.push(session);
    this.state.changed();
    return session;
  }

  /**
   * Uploads the files that the session lacks, and deletes those that are no longer attached.
   * @param {Entry} entry
   * @param {Session} session
   * @param {Attachment[]} files
   * @param {AbortSignal} signal
   */
  async #sendFiles(entry, session, files, signal) {
    // A step may have deleted one, and a container that was replaced has none.
    /** @type {{files: {name: string}[]}} */
    const listing = await this.api.call("GET", `sessions/${session.id}/files`, { signal });
    const present = new Set(listing.files.map(({ name }) => name));
    session.uploaded = session.uploaded.filter(({ name }) => present.has(name));
    for (const old of session.uploaded.filter((old) => !files.some(({ id }) => id === old.id))) {
      await this.api.call("DELETE", fileRoute(session, old.name), { signal });
      session.uploaded = session.uploaded.filter((other) => other !== old);
    }
    for (const { id, name, blob } of files.filter((file) => !session.uploaded.some(({ id }) => id === file.id))) {
      const report = (/** @type {number} */ fraction) => this.#report(entry, `Uploading ${unmasked(name)}`, fraction);
      report(0);
      await this.api.upload(fileRoute(session, name), blob, signal, report);
      session.uploaded.push({ id, name });
    }
  }

  /**
   * @param {Session} session
   * @param {string} code
   * @param {AbortSignal} signal
   * @returns {Promise<Execution>}
   */
  async #execute(session, code, signal) {
    const body = { code, truncate_output: true };
    for await (const { name, data } of this.api.stream(`sessions/${session.id}/execute`, body, signal)) {
      if (name !== "result") continue;
      session.container = data.container;
      return data;
    }
    throw new Failure(problemOf(undefined));
  }

  /**
   * @param {Entry} entry
   * @param {string} label
   * @param {number} [fraction]
   */
  #report(entry, label, fraction) {
    entry.activity = { label, fraction };
    this.state.streamed();
  }
}
