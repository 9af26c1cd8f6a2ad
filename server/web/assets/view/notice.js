// Shows why a call failed, and what to do.

import { button } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

/** @import { Problem } from "../types.js" */

const titles = new Map([
  ["broken_stream", "The connection was cut"],
  ["busy", "Every sandbox is busy"],
  ["inference_failed", "The model did not answer"],
  ["invalid_request", "The server refused this"],
  ["no_code", "The model wrote no code"],
  ["not_configured", "No model is set up"],
  ["rate_limited", "Too many requests with this key"],
  ["reply_truncated", "The model's reply was cut short"],
  ["too_large", "That is too large"],
  ["unauthorized", "The key was not accepted"],
  ["unavailable", "The sandbox is not available"],
  ["unreachable", "The server cannot be reached"],
]);

/** The same request would meet these again. */
const lasting = ["invalid_request", "too_large"];

/** @param {Problem | undefined} problem */
export const titleOf = (problem) => titles.get(problem?.code ?? "") ?? "Something went wrong";

/**
 * @param {Problem} problem
 * @param {() => void} [retry]
 */
export function notice(problem, retry) {
  return el(
    "div",
    { class: "notice", role: "alert" },
    el("span", { class: "badge bad" }, icon("alert")),
    el(
      "div",
      {},
      el("strong", {}, titleOf(problem)),
      el("p", {}, problem.message.replace(/^(busy|inference failed): /, "")),
      problem.requestId && el("small", {}, "Request ", el("code", {}, problem.requestId)),
    ),
    retry && !lasting.includes(problem.code) && button("again", "Try again", retry, { class: "retry" }),
  );
}
