// The foot of an attempt: its verdict, what it used, and the stages that it went through.

import { el } from "../lib/dom.js";
import { duration, size } from "../lib/format.js";
import { icon } from "../lib/icons.js";

/** @import { Attempt, Execution, Run, Stage } from "../types.js" */
/** @import { Verdict } from "./verdict.js" */

/** @param {Pick<Verdict, "tone" | "symbol">} verdict */
export function badge({ tone, symbol }) {
  return el("span", { class: `badge ${tone}` }, symbol && icon(symbol));
}

/**
 * @param {Run} run
 * @param {Attempt} attempt
 * @param {Verdict} verdict
 */
export function receipt(run, attempt, verdict) {
  const { result } = attempt;
  const words = el("div", {}, el("strong", {}, verdict.title), verdict.detail && el("p", {}, verdict.detail));
  return el(
    "div",
    { class: "receipt" },
    el("div", { class: "verdict" }, badge(verdict), words),
    result && usage(result),
    result?.hint && el("p", { class: "hint" }, result.hint),
    run.state !== "unsent" && (attempt.code || run.route !== "steps") && stages(run, attempt),
    result?.cleanup_success === false &&
      el("p", { class: "hint" }, `Docker did not confirm that ${result.container} is gone. The server keeps trying.`),
  );
}

/** @param {Execution} result */
function usage(result) {
  const limits = result.containment;
  // A program killed for memory had filled the container, whatever its largest process held.
  const memory = result.status === "memory_limit" ? limits?.memory_bytes : undefined;
  return el(
    "dl",
    { class: "usage" },
    el("div", {}, el("dt", {}, "Exit code"), el("dd", {}, el("b", {}, String(result.exit_code ?? "none")))),
    gauge("Time", result.duration_ms, limits?.timeout_ms, duration),
    gauge("Memory", memory ?? result.peak_memory_bytes, limits?.memory_bytes, size),
  );
}

/**
 * @param {string} name
 * @param {number} used
 * @param {number | undefined} limit
 * @param {(value: number) => string} format
 */
function gauge(name, used, limit, format) {
  const value = el("dd", {}, el("b", {}, format(used)));
  if (limit) {
    const bar = el("span", { class: used >= limit * 0.9 ? "gauge full" : "gauge", "aria-hidden": "true" });
    bar.style.setProperty("--fraction", String(Math.min(used / limit, 1)));
    value.append(` of ${format(limit)}`, bar);
  }
  return el("div", {}, el("dt", {}, name), value);
}

/**
 * @param {Run} run
 * @param {Attempt} attempt
 */
function stages(run, attempt) {
  /** @type {Stage[]} */
  const names = run.prompt ? ["generated", "sent", "ran", "removed"] : ["sent", "ran", "removed"];
  const reached = attempt.stage ? names.indexOf(attempt.stage) : names.length;
  if (run.route === "steps") names.pop(); // a session's container stays
  const items = names.map((name, i) => {
    const time = attempt.times[name];
    let [state, note] = ["ahead", "not yet"];
    if (i < reached) [state, note] = ["done", time === undefined ? "done" : duration(time)];
    else if (i === reached && run.state === "working") [state, note] = ["now", "under way"];
    else if (run.state === "stopped" && attempt.stage !== "generated")
      note = name === "removed" ? "not seen" : "stopped";
    if (name === "removed" && attempt.result && !attempt.result.cleanup_success)
      [state, note] = ["unsure", "not confirmed"];
    return el("li", { class: state, "data-step": name }, el("b", {}, name), " ", el("span", {}, note));
  });
  return el("ol", { class: "steps", "aria-label": "Stages" }, ...items);
}
