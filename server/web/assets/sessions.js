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
 * The last of a thread's sessions in which steps made something. One that was opened after it, for a question that
 * then came to nothing, does not count.
 * @param {Entry} entry
 */
const workedIn = (entry) => entry.sessions.findLast((session) => stepsIn(entry, session).length > 0);

/**
 * That session, if it has ended.
 * @param {Entry} entry
 */
export function lostSession(entry) {
  const session = workedIn(entry);
  return session?.end ? session : undefined;
}

/**
 * The steps that made a session's state. One that met a limit would only meet it again.
 * @param {Entry} entry
 * @param {Session | undefined} session
 */
export function stepsIn(entry, session) {
  return entry.runs
    .filter((run) => session && (run.replayedIn ?? run.session) === session.id)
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
      this.#report(entry, "Starting a container");
      await this.close(entry, "It was closed because the profile was changed.");
      session = await this.#open(entry, run.input.profile, signal);
    }
    run.afresh = lostSession(entry) !== undefined;
    run.session = session.id;
    await this.#sendFiles(entry, session, run.input.files, signal);
    entry.activity = undefined;
    this.state.changed();
    return session;
  }

  /**
   * Runs the steps again, in the profile that the box now shows, since the next question will need that one.
   * @param {Entry} entry
   * @param {AbortSignal} signal
   */
  async replay(entry, signal) {
    const steps = stepsIn(entry, workedIn(entry));
    await this.close(entry, "It was closed to run the earlier steps again.");
    const session = await this.#open(entry, entry.draft.profile, signal);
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
      throw error;
    }
    for (const { run } of steps) run.replayedIn = session.id;
    session.differences = differences;
  }

  /**
   * Asks whether a thread's session is still open. Without an answer the next question still tries it.
   * @param {Entry | undefined} entry
   */
  async check(entry) {
    const session = entry && openSession(entry);
    if (!session || this.isBusy(entry)) return;
    const problem = await this.api.call("GET", `sessions/${session.id}`).then(() => undefined, problemOf);
    if (session !== openSession(entry)) return;
    if (problem && isGone(problem)) this.lost(entry, problem);
    else if (Boolean(problem) !== Boolean(session.unheard)) {
      session.unheard = Boolean(problem);
      this.state.changed();
    }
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
   * Downloads a file that a run left behind, unless another may now have its name.
   * @param {Entry} entry
   * @param {Run} run
   * @param {string} name
   */
  async file(entry, run, name) {
    const session = openSession(entry);
    const gone = (/** @type {string} */ why) =>
      new Failure({ code: "file_gone", message: `“${unmasked(name)}” ${why}.` });
    if (!session || session.id !== (run.replayedIn ?? run.session)) throw gone("was in a session that has ended");
    const later = entry.runs.slice(entry.runs.indexOf(run) + 1).filter(({ route }) => route === "steps");
    const written = later
      .flatMap(({ attempts }) => attempts)
      .flatMap(({ result }) => [...(result?.files ?? []).map(({ name }) => name), ...(result?.files_omitted ?? [])]);
    if (written.includes(name)) throw gone("was changed by a later question, and stands under that one");
    const isNew = (/** @type {Attachment} */ file) => !run.input.files.some(({ id }) => id === file.id);
    if (later.some(({ input }) => input.files.some((file) => file.name === name && isNew(file)))) {
      throw gone("was replaced by a file that you attached");
    }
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
    const body = { profile: profile || undefined };
    const { id } = await this.api.call("POST", "sessions", { body, signal }).catch((error) => {
      if (!/you have \d+ sessions open/.test(problemOf(error).message)) throw error;
      const message = "Use End session in another tab, or wait: a closed tab's session ends when it has been idle.";
      throw new Failure({ code: "many_sessions", message });
    });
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
    session.unheard = false;
    const present = new Set(listing.files.map(({ name }) => name));
    session.uploaded = session.uploaded.filter(({ name }) => present.has(name));
    for (const old of session.uploaded.filter((old) => !files.some(({ id }) => id === old.id))) {
      await this.api.call("DELETE", fileRoute(session, old.name), { signal });
      session.uploaded = session.uploaded.filter((other) => other !== old);
    }
    for (const { id, name, blob } of files.filter((file) => !session.uploaded.some(({ id }) => id === file.id))) {
      const report = (/** @type {number} */ fraction) => this.#report(entry, `Uploading ${unmasked(name)}`, fraction);
      report(0);
      const sent = { id: "", name }; // it may arrive though the page never hears so
      session.uploaded.push(sent);
      await this.state.changed();
      await this.api.upload(fileRoute(session, name), blob, signal, report).catch((error) => {
        if (problemOf(error).code === "too_large") session.uploaded.pop(); // a file of that name is a step's
        throw error;
      });
      sent.id = id;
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
