// Shows why a call failed, and what to do.

import { button } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

/** @import { Problem } from "../types.js" */

const titles = new Map([
  ["broken_stream", "The connection was cut"],
  ["busy", "Every sandbox is busy"],
  ["file_gone", "That file is no longer there"],
  ["frozen", "The server stopped answering"],
  ["inference_failed", "The model did not answer"],
  ["invalid_request", "The server refused this"],
  ["many_sessions", "This key has too many sessions open"],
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
 * Gives a first word its capital, but leaves the name of a file or a field as it is.
 * @param {string} text
 */
const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());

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
      el("p", {}, sentence(problem.message.replace(/^(busy|inference failed): /, ""))),
      problem.requestId && el("small", {}, "Request ", el("code", {}, problem.requestId)),
    ),
    retry && button("again", "Try again", retry, { class: "retry" }),
  );
}
