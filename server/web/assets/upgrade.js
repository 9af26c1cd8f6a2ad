// Reads what the first release kept in session storage, so that a tab loses nothing when its server is upgraded.

import { bytesOf } from "./lib/bytes.js";
import { newID, recall, remember } from "./lib/store.js";

/** @import { Attempt, Data, Entry, Run, WireFile } from "./types.js" */

const names = ["runs.1", "task", "code", "stdin"];

/** @returns {Partial<Data> | undefined} */
export function readReleased() {
  const [runs, task, code, stdin] = names.map(recall);
  if (!runs && !task && !code && !stdin) return undefined;
  return {
    task: { text: task, files: [], profile: "" },
    editor: { text: code, stdin, files: [], profile: "" },
    entries: JSON.parse(runs || "[]").map(entry),
  };
}

export function forgetReleased() {
  for (const name of names) remember(name, "");
}

/**
 * @param {any} old
 * @returns {Entry}
 */
function entry(old) {
  const runs = old.runs.map(run);
  return { ...old, id: newID(), runs, sessions: [], draft: { ...runs.at(-1).input, text: "" } };
}

/**
 * @param {any} old
 * @returns {Run}
 */
function run({ body, profile, host, attempts, ...rest }) {
  /** @param {WireFile} file */
  const attachment = (file) => ({ id: newID(), name: file.name, blob: new Blob([bytesOf(file)]) });
  const input = { files: (body.files ?? []).map(attachment), profile: body.profile ?? "", stdin: body.stdin };
  /** @type {(old: any) => Attempt} */
  const attempt = ({ step, result, ...rest }) => {
    if (result && profile) {
      const command = profile.command.map((/** @type {string} */ word) =>
        word === "brz-NAME" ? result.container : word,
      );
      result.containment = { ...profile.limits, ...host, command };
    }
    return { ...rest, stage: step, result };
  };
  return { ...rest, id: newID(), code: body.code, history: body.history, input, attempts: attempts.map(attempt) };
}
