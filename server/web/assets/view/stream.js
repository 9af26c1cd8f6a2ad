import { button } from "../lib/buttons.js";
import { download } from "../lib/bytes.js";
import { el, fill } from "../lib/dom.js";
import { terminalText } from "../lib/format.js";

/** Past this many characters only the end is shown, and the whole is a download. */
const mostShown = 70_000;

/** One of a program's two output streams. */
export class Stream {
  #text = el("pre", { tabindex: "0", role: "group" });
  #note = el("span");
  #shown = "";
  /** @type {string | undefined} */
  #exact;

  /**
   * @param {"stdout" | "stderr"} name
   * @param {string} title
   */
  constructor(name, title) {
    this.name = name;
    this.#text.setAttribute("aria-label", title);
    const heading = el("div", { class: "heading" }, el("h4", {}, title), el("code", {}, name), this.#note);
    this.node = el("section", { class: `stream ${name}`, hidden: "" }, heading, this.#text);
  }

  /**
   * @param {string} text
   * @param {string} [base64] the exact bytes, where they were not UTF-8
   */
  show(text, base64) {
    if (text === this.#shown && base64 === this.#exact) return;
    [this.#shown, this.#exact] = [text, base64];
    const box = this.#text;
    const following = box.scrollHeight - box.scrollTop - box.clientHeight < 24;
    this.node.hidden = text === "";
    box.textContent = terminalText(text.slice(-mostShown));
    if (following) box.scrollTop = box.scrollHeight;

    if (!base64 && text.length <= mostShown) return;
    const name = `${this.name}.${base64 ? "bin" : "txt"}`;
    const save = () => download({ name, content: base64 ?? text, encoding: base64 ? "base64" : "utf8" });
    fill(this.#note, base64 ? "Not all of it is text" : "Only the end is shown", button("download", "Download", save));
  }
}
