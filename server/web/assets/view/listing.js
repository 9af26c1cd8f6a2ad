import { el, fill } from "../lib/dom.js";
import { highlight } from "../lib/highlight.js";

/** Python with colours and line numbers. */
export class Listing {
  #gutter = el("pre", { class: "gutter", "aria-hidden": "true" });
  text = el("pre", { class: "source" });
  sheet = el("div", { class: "sheet" }, this.text);
  node = el("div", { class: "listing" }, this.#gutter, this.sheet);
  /** @type {string | undefined} */
  #code;

  /** @param {string} code */
  show(code) {
    if (code === this.#code) return;
    this.#code = code;
    const numbers = code.split("\n").map((_, i) => i + 1);
    this.#gutter.textContent = numbers.join("\n");
    fill(this.text, highlight(code));
  }
}
