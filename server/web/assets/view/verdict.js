// Says in plain words where a run stands.

import { duration, size } from "../lib/format.js";
import { titleOf } from "./notice.js";

/** @import { Attempt, Execution, Run, Stage } from "../types.js" */
/** @typedef {{tone: "busy" | "good" | "bad" | "warn" | "idle", symbol: string, title: string, detail: string}} Verdict */

/**
 * @param {Run} run
 * @param {Attempt} [attempt] one of its own; without it the verdict is on the whole run
 * @returns {Verdict}
 */
export function verdictOf(run, attempt) {
  if (!attempt && run.route === "steps" && run.state === "done" && !run.problem) {
    if (run.answer && !run.warning) return { tone: "good", symbol: "check", title: "Answered", detail: "" };
    return { tone: "warn", symbol: "alert", title: run.answer ? "Answered, with a warning" : "No answer", detail: "" };
  }
  const subject = attempt ?? (run.route === "steps" && run.problem ? undefined : run.attempts.at(-1));
  if (subject?.result) return ended(subject.result);
  const stage = subject?.stage ?? "removed";
  switch (run.state) {
    case "working":
      return { tone: "busy", symbol: "", title: doing(run, stage), detail: "" };
    case "unsent":
      return {
        tone: "idle",
        symbol: "edit",
        title: "Not run",
        detail: "This was in the editor when you opened another run.",
      };
    case "review":
      return {
        tone: "idle",
        symbol: "eye",
        title: "Ready for review",
        detail: "Nothing has run. You can edit the code.",
      };
    case "stopped":
      return { tone: "idle", symbol: "stop", title: "Stopped", detail: afterStop(run, stage) };
    default:
      return { tone: "bad", symbol: "alert", title: titleOf(run.problem), detail: "" };
  }
}

/**
 * @param {Run} run
 * @param {Stage} stage
 */
function doing({ route, attempts }, stage) {
  const later = route === "steps" ? "Reading the result" : "Repairing the code";
  return {
    generated: attempts.length > 1 && !(route === "steps" && attempts.at(-1)?.code) ? later : "Writing the code",
    sent: route === "steps" ? "Waiting for its turn" : "Waiting for a container",
    ran: "Running in the sandbox",
    removed: route === "steps" ? "Collecting the result" : "Removing the container",
  }[stage];
}

/**
 * @param {Run} run
 * @param {Stage} stage
 */
function afterStop({ route, attempts }, stage) {
  if (stage === "generated") return attempts.at(-1)?.code ? "This code did not run." : "The model had not replied.";
  return route === "steps"
    ? "The server interrupts this step."
    : "The server ends the program and removes its container.";
}

/**
 * @param {Execution} result
 * @returns {Verdict}
 */
export function ended(result) {
  const limits = result.containment;
  const lost = result.state_lost ? " The session's variables were lost." : "";
  /** @type {(tone: Verdict["tone"], symbol: string, title: string, detail: string) => Verdict} */
  const verdict = (tone, symbol, title, detail) => ({ tone, symbol, title, detail: (detail + lost).trim() });
  /** @type {(title: string, limit?: string) => Verdict} */
  const limited = (title, limit) =>
    verdict("warn", "alert", title, `It was stopped at the limit${limit ? ` of ${limit}` : ""}.`);
  const child = result.oom_killed ? "One of its processes was killed for memory." : "";
  switch (result.status) {
    case "ok":
      return verdict("good", "check", "Ran successfully", child);
    case "timeout":
      return limited("Ran out of time", limits && duration(limits.timeout_ms));
    case "memory_limit":
      return limited("Ran out of memory", limits && size(limits.memory_bytes));
    case "output_limit":
      return limited("Printed too much", limits && size(limits.output_bytes));
    case "killed":
      return verdict("bad", "close", "Killed by a signal", `It was ended by ${result.signal}.`);
    default:
      return verdict("bad", "close", "Ended with an error", `${cause(result)} ${child}`.trim());
  }
}

/** @param {Execution} result */
function cause({ exception, exit_code }) {
  if (!exception) return `It exited with code ${exit_code}.`;
  const line = exception.message ? `${exception.name}: ${exception.message}` : exception.name;
  return line.length > 300 ? `${line.slice(0, 300)}…` : line;
}
