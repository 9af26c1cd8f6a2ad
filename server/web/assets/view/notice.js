// Shows why a call failed, and what to do.

import { button } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

/** @import { Problem } from "../types.js" */

const titles = new Map([
  ["broken_stream", "The connection was cut"],
  ["busy", "Every sandbox is busy"],
  ["frozen", "The server stopped answering"],
  ["inference_failed", "The model did not answer"],
  ["invalid_request", "The server refused this"],
  ["no_code", "The model wrote no code"],
  ["not_configured", "No model is set up"],
  ["rate_limited", "Too many requests with this key"],
  ["reply_truncated", "The model's reply was cut short"],
  ["session_ended", "Not answered, because the session had ended"],
  ["too_large", "That is too large"],
  ["unauthorized", "The key was not accepted"],
  ["unavailable", "The sandbox is not available"],
  ["unreadable", "A file could not be read"],
  ["unreachable", "The server cannot be reached"],
]);

/** @param {Problem | undefined} problem */
export const titleOf = (problem) => titles.get(problem?.code ?? "") ?? "Something went wrong";

/**
 * @param {Problem} problem
 * @param {() => void} [retry]
 */
export function notice(problem, retry) {
  const tone = problem.code === "session_ended" ? "idle" : "bad"; // that is no fault, and the thread explains it
  return el(
    "div",
    { class: `notice ${tone}`, role: "alert" },
    el("span", { class: `badge ${tone}` }, icon("alert")),
    el(
      "div",
      {},
      el("strong", {}, titleOf(problem)),
      el("p", {}, problem.message.replace(/^(busy|inference failed): /, "")),
      problem.requestId && el("small", {}, "Request ", el("code", {}, problem.requestId)),
    ),
    retry && button("again", "Try again", retry, { class: "retry" }),
  );
}
