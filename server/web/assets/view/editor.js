// A code editor: a real text box, so that undo, selection and screen readers work, over a coloured listing.

import { el } from "../lib/dom.js";
import { Listing } from "./listing.js";

const indent = "    ";

export class Editor {
  #listing = new Listing();
  #caret = el("span", { class: "caret" });
  #leaving = false;
  node = this.#listing.node;

  /**
   * @param {Record<string, string>} attributes of the text box
   * @param {() => void} run what Ctrl+Enter does
   */
  constructor(attributes, run) {
    const plain = { spellcheck: "false", autocapitalize: "off", autocomplete: "off", autocorrect: "off", wrap: "off" };
    this.box = el("textarea", { "aria-label": "Python code", ...plain, ...attributes });
    this.run = run;
    this.node.classList.add("editor");
    this.#listing.text.setAttribute("aria-hidden", "true");
    this.#listing.sheet.append(this.#caret, this.box);
    this.box.addEventListener("input", () => {
      this.paint();
      this.#revealCaret();
    });
    this.box.addEventListener("scroll", () => this.box.scrollTo(0, 0)); // the listing scrolls for both
    this.box.addEventListener("keydown", (event) => {
      if (!event.isComposing && this.#key(event)) event.preventDefault();
    });
    this.paint();
  }

  paint() {
    this.#listing.show(this.box.value);
  }

  /**
   * Replaces all the code, as an edit that can be undone.
   * @param {string} code
   */
  replace(code) {
    this.box.focus();
    if (code || this.box.value) this.#edit(0, this.box.value.length, code);
    this.box.setSelectionRange(0, 0);
    this.#revealCaret();
  }

  /** The end of the selection that keys move. */
  get #moving() {
    return this.box.selectionDirection === "backward" ? this.box.selectionStart : this.box.selectionEnd;
  }

  /**
   * Moves the caret and the view by a screenful. The text box is as tall as its text, so the browser knows of no page.
   * @param {1 | -1} direction
   * @param {boolean} selecting
   */
  #page(direction, selecting) {
    const { value, selectionStart, selectionEnd } = this.box;
    const lineHeight = Number.parseFloat(getComputedStyle(this.box).lineHeight);
    const rows = direction * Math.max(1, Math.floor(this.node.clientHeight / lineHeight) - 1);
    const [lines, before] = [value.split("\n"), value.slice(0, this.#moving).split("\n")];
    const row = before.length - 1 + rows;
    const start = lines.slice(0, Math.max(row, 0)).reduce((sum, line) => sum + line.length + 1, 0);
    const column = Math.min(before[before.length - 1].length, lines[row]?.length ?? 0);
    const caret = Math.min(start + column, value.length);
    const anchor = selecting ? selectionStart + selectionEnd - this.#moving : caret;
    this.box.setSelectionRange(
      Math.min(anchor, caret),
      Math.max(anchor, caret),
      caret < anchor ? "backward" : "forward",
    );
    this.node.scrollBy(0, rows * lineHeight);
    this.#revealCaret();
  }

  /** A browser does not scroll to the caret after an edit that a script made. */
  #revealCaret() {
    const lines = this.box.value.slice(0, this.#moving).split("\n");
    this.#caret.style.setProperty("--row", String(lines.length - 1));
    this.#caret.style.setProperty("--column", String(lines[lines.length - 1].length));
    this.#caret.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key was used
   */
  #key({ key, shiftKey, ctrlKey, metaKey, altKey }) {
    const leaving = this.#leaving;
    if (key !== "Shift") this.#leaving = key === "Escape";
    const { value, selectionStart: start, selectionEnd: end } = this.box;
    const lineStart = start === 0 ? 0 : value.lastIndexOf("\n", start - 1) + 1;
    const before = value.slice(lineStart, start);

    if (key === "Enter" && (ctrlKey || metaKey)) this.run();
    else if (ctrlKey || metaKey || altKey) return false;
    else if (key === "Enter") this.#edit(start, end, `\n${indentAfter(before)}`);
    else if (key === "PageDown" || key === "PageUp") this.#page(key === "PageDown" ? 1 : -1, shiftKey);
    else if (key === "Backspace" && start === end && /^ +$/.test(before))
      this.#edit(start - (before.length % 4 || 4), end, "");
    else if (key !== "Tab" || leaving) return false;
    else if (start === end && !shiftKey) this.#edit(start, end, indent.slice(before.length % 4));
    else this.#shift(lineStart, shiftKey);
    return true;
  }

  /**
   * Moves the selected lines one level in or out.
   * @param {number} from the start of the first
   * @param {boolean} out
   */
  #shift(from, out) {
    const { value, selectionStart: start, selectionEnd: end } = this.box;
    const to = `${value}\n`.indexOf("\n", end > start ? end - 1 : end);
    const lines = value.slice(from, to);
    const moved = out ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^(?=.)/gm, indent);
    if (moved === lines) return;
    this.#edit(from, to, moved);
    const caret = Math.max(from, start + moved.length - lines.length);
    if (start === end) this.box.setSelectionRange(caret, caret);
    else this.box.setSelectionRange(from, from + moved.length);
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {string} text
   */
  #edit(from, to, text) {
    this.box.setSelectionRange(from, to);
    // Only execCommand keeps the undo history, but it crawls on long text.
    if (text.length < 20_000 && document.execCommand(text ? "insertText" : "delete", false, text)) return;
    this.box.setRangeText(text, from, to, "end");
    this.box.dispatchEvent(new Event("input"));
  }
}

/** @param {string} line */
function indentAfter(line) {
  const margin = /^[ \t]*/.exec(line)?.[0] ?? "";
  if (/^[^#]*[:([{]\s*(#.*)?$/.test(line)) return margin + (margin.includes("\t") ? "\t" : indent);
  return /^\s*(return|pass|break|continue|raise)\b/.test(line) ? margin.replace(/( {4}|\t)$/, "") : margin;
}
