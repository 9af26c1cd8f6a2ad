// Numbers and untrusted text, made fit to read.

/** @param {number} value */
const short = (value) => String(value < 100 ? Number(value.toPrecision(value < 10 ? 2 : 3)) : Math.round(value));

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1) return "<1 ms";
  return ms < 999.5 ? `${Math.round(ms)} ms` : `${short(ms / 1000)} s`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${short(bytes / 1024 ** power)} ${units[power]}`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * Exposes the characters that reorder text, with which code or a file's name could pose as another.
 * @param {string} text
 */
export function unmasked(text) {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

/**
 * Gives output without colour codes. A carriage return starts a new line: a terminal would write over the old one,
 * which suits a progress bar but hides the rows of a file that has no other line ends.
 * @param {string} text
 */
export function terminalText(text) {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's codes start with one
  const lines = text.replace(/\u001b\[[\d;?]*[A-Za-z]/g, "").split("\n");
  return lines.map((line) => line.split("\r").filter(Boolean).join("\n")).join("\n");
}
