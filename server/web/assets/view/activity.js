import { el } from "../lib/dom.js";
import { badge } from "./receipt.js";

/** @import { Entry } from "../types.js" */

/** One line about work on a session, with a bar where it can be measured. */
export class Activity {
  #label = el("strong", { class: "clipped" });
  #bar = el("progress");
  #percent = el("small");
  node = el(
    "div",
    { class: "activity", hidden: "" },
    badge({ tone: "busy", symbol: "" }),
    this.#label,
    this.#bar,
    this.#percent,
  );

  /** @param {Entry["activity"]} activity */
  show(activity) {
    this.node.hidden = !activity;
    if (!activity) return;
    const { label, fraction } = activity;
    this.#label.textContent = this.#bar.ariaLabel = label;
    this.#bar.hidden = this.#percent.hidden = fraction === undefined;
    this.#bar.value = fraction ?? 0;
    this.#percent.textContent = `${Math.floor(this.#bar.value * 100)}%`;
  }
}
