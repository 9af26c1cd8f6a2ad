// Says in plain words where a run stands.

import { duration, size } from "../lib/format.js";
import { lastAttempt } from "../runner.js";
import { titleOf } from "./notice.js";

/** @import { Attempt, Execution, Profile, Run } from "../types.js" */
/** @typedef {{tone: "busy" | "good" | "bad" | "warn" | "idle", symbol: string, title: string, detail: string}} Verdict */

const doing = {
  generated: "Writing the code",
  sent: "Running in the sandbox",
  ran: "Running in the sandbox",
  removed: "Removing the container",
};

/**
 * @param {Run} run
 * @param {Attempt} attempt
 * @returns {Verdict}
 */
export function verdictOf(run, attempt = lastAttempt(run)) {
  if (attempt.result) return ended(attempt.result, run.profile);
  const step = attempt.step ?? "removed";
  switch (run.state) {
    case "working": {
      const repairing = step === "generated" && run.attempts.length > 1;
      return { tone: "busy", symbol: "", title: repairing ? "Repairing the code" : doing[step], detail: "" };
    }
    case "review":
      return {
        tone: "idle",
        symbol: "eye",
        title: "Ready for review",
        detail: "Nothing has run. You can edit the code.",
      };
    case "stopped": {
      const detail =
        step === "generated" ? "This code did not run." : "The server ends the program and removes its container.";
      return { tone: "idle", symbol: "stop", title: "Stopped", detail };
    }
    default:
      return { tone: "bad", symbol: "alert", title: titleOf(run.problem), detail: "" };
  }
}

/**
 * @param {Execution} result
 * @param {Profile | undefined} profile
 * @returns {Verdict}
 */
function ended(result, profile) {
  const limits = profile?.limits;
  /** @type {(title: string, limit?: string) => Verdict} */
  const limited = (title, limit) => ({
    tone: "warn",
    symbol: "alert",
    title,
    detail: `It was stopped at the limit${limit ? ` of ${limit}` : ""}.`,
  });
  const child = result.oom_killed ? "One of its processes was killed for memory." : "";
  switch (result.status) {
    case "ok":
      return { tone: "good", symbol: "check", title: "Ran successfully", detail: child };
    case "timeout":
      return limited("Ran out of time", limits && duration(limits.timeout_ms));
    case "memory_limit":
      return limited("Ran out of memory", limits && size(limits.memory_bytes));
    case "output_limit":
      return limited("Printed too much", limits && size(limits.output_bytes));
    case "killed":
      return { tone: "bad", symbol: "close", title: "Killed by a signal", detail: `It was ended by ${result.signal}.` };
    default:
      return { tone: "bad", symbol: "close", title: "Ended with an error", detail: child || cause(result) };
  }
}

/**
 * The exception that ended the program, if one did.
 * @param {Execution} result
 */
function cause(result) {
  const tail = result.stderr.slice(-4000);
  const traceback = tail.slice(Math.max(tail.lastIndexOf('  File "'), 0));
  const line = /^([A-Za-z_][\w.]*)(: .*)?$/m.exec(traceback)?.[0];
  return (traceback.startsWith('  File "') && line?.slice(0, 300)) || `It exited with code ${result.exit_code}.`;
}
