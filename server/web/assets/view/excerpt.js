import { bytesOf, decode, sizeOf } from "../lib/bytes.js";
import { el } from "../lib/dom.js";

/** @import { WireFile } from "../types.js" */

const mostBytes = 16 << 10;

/**
 * Shows the start of a file as text.
 * @param {WireFile} file
 */
export function excerpt(file) {
  const cut = sizeOf(file) > mostBytes;
  return el("pre", { tabindex: "0" }, decode(bytesOf(file, mostBytes), cut), cut && "\n…");
}
