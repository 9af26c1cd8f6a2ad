// "What contained this run". Each control is read from the Docker command, so none is merely claimed.

import { copyButton } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { duration, size } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { quote } from "../lib/shell.js";

/** @import { Execution, Profile, Run } from "../types.js" */

/**
 * @param {Profile} profile
 * @returns {[words: string, how: string][]}
 */
function controls({ command, limits }) {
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
    ["Used once", "--rm", ""],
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
 * The profile's command, with this run's container and image in their places.
 * @param {Profile} profile
 * @param {Execution} result
 */
function invocation({ command, image }, result) {
  const name = command.indexOf("--name") + 1;
  const source = command.findLastIndex((word) => word === image || /^(sha256:)?[0-9a-f]{64}$/.test(word));
  return command.map((word, i) => quote({ [name]: result.container, [source]: result.image }[i] ?? word));
}

/**
 * @param {Run} run
 * @param {Execution} result
 */
export function containment({ profile, host }, result) {
  if (!profile || !host) return null;
  const words = invocation(profile, result);
  const options = words.join(" ").split(/ (?=-|sha256:)/);
  const found = controls(profile);
  const option = (/** @type {string} */ text) => {
    const control = text.endsWith(" run") || found.some(([, how]) => how === text);
    return el("span", control ? { class: "control" } : {}, text);
  };
  const kernel = host.shared_kernel ? "shares the host's kernel" : "has a kernel of its own";
  const fate = result.cleanup_success ? "Docker confirmed that it is gone" : "its removal was not confirmed";
  const items = found.map(([what, how]) => el("li", {}, icon("check"), el("span", {}, what), el("code", {}, how)));
  return el(
    "details",
    { class: "fold containment" },
    el("summary", {}, "What contained this run"),
    el("ul", {}, ...items),
    el(
      "dl",
      {},
      el("dt", {}, "Container"),
      el("dd", {}, el("code", {}, result.container), `: ${fate}`),
      el("dt", {}, "Runtime"),
      el("dd", {}, el("code", {}, host.runtime), `, which ${kernel}`),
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
