// From a run to the request that makes it, and from a thread to what the model is told of it.

import { Failure } from "./api.js";
import { read } from "./lib/bytes.js";
import { newID } from "./lib/store.js";

/** @import { Attempt, Input, Run, Turn } from "./types.js" */

/** How often a task is tried, how many steps it may take, and how much of a thread goes back to the model. */
export const most = { attempts: 3, steps: 8, tasks: 10, turns: 100, output: 4000 };

/**
 * @param {Run["route"]} route
 * @param {Input} input
 * @param {Pick<Run, "prompt" | "code" | "history">} fields
 * @returns {Run}
 */
export function newRun(route, { files, profile, stdin }, fields) {
  return { id: newID(), route, input: { files, profile, stdin }, ...fields, state: "unsent", attempts: [] };
}

/** @param {Run} run */
export const lastAttempt = (run) => run.attempts[run.attempts.length - 1];

/**
 * Whether its code may have reached a container.
 * @param {Attempt} attempt
 */
export const mayHaveRun = ({ stage }) => stage !== "generated" && stage !== "sent";

/** @param {Run} run */
export const anyRan = (run) => run.attempts.some(mayHaveRun);

/**
 * The request that makes a run. Without a session it carries the files.
 * @param {Run} run
 * @param {string} [session]
 */
export async function requestOf({ route, prompt, code, history, input }, session) {
  const task = { prompt, history: history?.length ? history : undefined };
  const fields = {
    generate: task,
    ask: { ...task, max_attempts: most.attempts, describe: true },
    steps: { ...task, max_steps: most.steps, describe: true },
    execute: { code, stdin: input.stdin || undefined, describe: true },
  }[route];
  const path = route === "steps" ? "ask" : route;
  if (session) return { path, body: { ...fields, session } };
  const files = await Promise.all(input.files.map(read)).catch(() => {
    throw new Failure({ code: "unreadable", message: "The browser has lost an attached file. Attach it again." });
  });
  return { path, body: { ...fields, profile: input.profile || undefined, files: files.length ? files : undefined } };
}

/**
 * The latest tasks of a thread, with those that failed or were stopped.
 * @param {Run[]} runs
 */
export const historyOf = (runs) => runs.slice(-most.tasks).flatMap(turns).slice(-most.turns);

/**
 * @param {Run} run
 * @returns {Turn[]}
 */
function turns(run) {
  const written = run.attempts.filter(({ stage }) => stage !== "generated");
  const told = (run.route === "steps" ? written : written.slice(-1)).map(turn);
  if (told.length === 0) told.push({});
  told[0].prompt = run.prompt;
  told[told.length - 1].answer = run.answer || undefined;
  return told;
}

/**
 * @param {Attempt} attempt
 * @returns {Turn}
 */
function turn(attempt) {
  const { stdout, stderr } = attempt.result ?? attempt;
  const unfinished = attempt.stage === "sent" ? "(This code did not run.)" : "\n(This code was cut short.)";
  const output = attempt.output ?? (stdout + stderr + (attempt.result ? "" : unfinished)).slice(-most.output);
  return { code: attempt.code.toWellFormed(), output: output.toWellFormed() };
}
