// "What contained this run". Each control is read from the Docker command, so none is merely claimed.

import { copyButton } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { duration, size } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { quote } from "../lib/shell.js";

/** @import { Containment, Execution, Session } from "../types.js" */

/**
 * @param {Containment} limits
 * @returns {[words: string, how: string][]}
 */
function controls({ command, ...limits }) {
  /** @type {[string, string, string?][]} */
  const flags = [
    ["No network", "--network", "none"],
    ["A read-only system", "--read-only", ""],
    ["No capabilities", "--cap-drop", "ALL"],
    ["No way to gain privileges", "--security-opt", "no-new-privileges"],
    ["Not root", "--user"],
    [`${size(limits.memory_bytes)} of memory`, "--memory"],
    ["No swap", "--memory-swap"],
    [`${limits.cpus} CPU`, "--cpus"],
    [`${limits.processes} processes`, "--pids-limit"],
    ["Removed when it ends", "--rm", ""],
  ];
  /** @type {[string, string][]} */
  const found = [];
  for (const [words, flag, value] of flags) {
    const at = command.findIndex((word, i) => word === flag && (!value || command[i + 1] === value));
    if (at >= 0) found.push([words, value === "" ? flag : `${flag} ${command[at + 1]}`]);
  }
  found.push([`${duration(limits.timeout_ms)} of time`, "kept by brz"]);
  found.push([`${size(limits.output_bytes)} of output`, "kept by brz"]);
  return found;
}

/**
 * What has become of a run's container.
 * @param {Execution} result
 * @param {Session | undefined} session
 * @returns {[brief: string, whole: string]}
 */
function fateOf(result, session) {
  const removed = "Docker confirmed that it is gone";
  if (!session) return ["", result.cleanup_success ? removed : "its removal was not confirmed"];
  if (!session.end && session.unheard) return ["Not known", "the server has not said whether it is still alive"];
  if (!session.end && (result.state_lost || result.container !== session.container)) {
    return ["Session still open", "its session is still open, perhaps in a new container"];
  }
  /** @type {Record<string, [string, string]>} */
  const fates = {
    alive: ["Still alive", "it is still alive, and paused between steps"],
    removed: ["Removed", removed],
    unconfirmed: ["Removal not confirmed", "its removal was not confirmed"],
    unseen: ["Session ended", "its session has ended, and the page has not seen the removal"],
    elsewhere: ["In another tab", "its session stays with the tab that this one is a copy of"],
  };
  return fates[session.end?.fate ?? "alive"];
}

/**
 * @param {Execution} result
 * @param {Session} [session] the one that it ran in
 */
export function containment(result, session) {
  const applied = result.containment;
  if (!applied) return null;
  const words = applied.command.map(quote);
  const options = words.join(" ").split(/ (?=-|sha256:)/);
  const found = controls(applied);
  const option = (/** @type {string} */ text) => {
    const control = text.endsWith(" run") || found.some(([, how]) => how === text);
    return el("span", control ? { class: "control" } : {}, text);
  };
  const kernel = applied.shared_kernel ? "shares the host's kernel" : "has a kernel of its own";
  const [brief, fate] = fateOf(result, session);
  const items = found.map(([what, how]) => el("li", {}, icon("check"), el("span", {}, what), el("code", {}, how)));
  return el(
    "details",
    { class: "fold containment" },
    el(
      "summary",
      {},
      "What contained this run",
      brief && el("small", { class: session?.end || session?.unheard ? "fate" : "fate alive" }, brief),
    ),
    el("ul", {}, ...items),
    el(
      "dl",
      {},
      el("dt", {}, "Container"),
      el("dd", {}, el("code", {}, result.container), `: ${fate}`),
      el("dt", {}, "Runtime"),
      el("dd", {}, el("code", {}, applied.runtime), `, which ${kernel}`),
      el("dt", {}, "Image"),
      el("dd", {}, el("code", {}, result.image)),
    ),
    el(
      "div",
      { class: "heading" },
      el("h4", {}, "Docker command"),
      copyButton("copy", "Copy command", () => words.join(" ")),
    ),
    el("pre", { class: "command" }, ...options.flatMap((text) => [option(text), " "])),
    el("small", {}, "OWNER stands for the id of the process that started the container."),
  );
}
