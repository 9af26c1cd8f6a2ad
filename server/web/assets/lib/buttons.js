import { announce, el, fill } from "./dom.js";
import { icon } from "./icons.js";

/**
 * @param {string} symbol
 * @param {string} label
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 */
export function button(symbol, label, action, attributes = {}) {
  const node = el("button", { type: "button", class: "quiet", ...attributes });
  relabel(node, symbol, label);
  node.addEventListener("click", action);
  return node;
}

/**
 * @param {HTMLElement} node
 * @param {string} symbol
 * @param {string} label
 */
export function relabel(node, symbol, label) {
  if (label && node.textContent === label) return; // replacing what is under the pointer would lose a click
  fill(node, icon(symbol), label !== "" && el("span", {}, label));
}

/**
 * Handles a button that both starts and stops, so that a double click does not do both.
 * @param {HTMLElement} node
 * @param {() => void} action
 */
export function onPress(node, action) {
  node.addEventListener("click", (event) => {
    event.preventDefault();
    if (event.detail < 2) action();
  });
}

/**
 * @param {string} symbol
 * @param {string} label
 * @param {() => string | Promise<string>} text
 */
export function copyButton(symbol, label, text) {
  const node = button(symbol, label, async () => {
    const copied = await copy(await text());
    const outcome = copied ? "Copied" : "The browser refused to copy";
    relabel(node, copied ? "check" : "close", outcome);
    announce(outcome);
    setTimeout(() => relabel(node, symbol, label), 1600);
  });
  return node;
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page served over plain HTTP, as inside a VPC, has only the older way.
    const supply = (/** @type {ClipboardEvent} */ event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
    return copied;
  }
}
