// The list of this tab's runs.

import { el, fill, find } from "./lib/dom.js";
import { count } from "./lib/format.js";
import { firstLine } from "./view/attempt.js";
import { verdictOf } from "./view/verdict.js";

/** @import { State } from "./state.js" */
/** @import { Entry } from "./types.js" */

const clock = new Intl.DateTimeFormat([], { hour: "numeric", minute: "2-digit" });

export class History {
  #list = find("#history", HTMLElement);
  #painted = "";

  /**
   * @param {State} state
   * @param {(entry: Entry) => void} open
   */
  constructor(state, open) {
    this.state = state;
    this.open = open;
  }

  /** @param {Entry | undefined} current */
  paint(current) {
    const { entries } = this.state.data;
    const rows = entries.map((entry) => ({ ...summary(entry), current: entry === current }));
    const painted = JSON.stringify(rows);
    if (painted === this.#painted) return;
    this.#painted = painted;
    const buttons = rows.map(({ title, note, tone, verdict, current }, i) => {
      const entry = entries[i];
      const choice = el(
        "button",
        { type: "button", class: entry.mode, "aria-current": String(current) },
        el("span", { class: `dot ${tone}`, role: "img", "aria-label": verdict, title: verdict }),
        el("b", { class: "clipped" }, title),
        el("small", {}, note),
      );
      choice.addEventListener("click", () => this.open(entry));
      return choice;
    });
    const focused = [...this.#list.children].findIndex((item) => item.contains(document.activeElement));
    fill(this.#list, ...buttons.map((choice) => el("li", {}, choice)));
    buttons[focused]?.focus();
  }
}

/** @param {Entry} entry */
function summary({ mode, at, runs }) {
  const { tone, title: verdict } = verdictOf(runs[runs.length - 1]);
  const title = runs[0].prompt?.slice(0, 120) ?? firstLine(runs[0].code || "main.py");
  const editor = runs[0].state === "unsent" ? "not run" : "editor";
  return {
    title,
    note: `${clock.format(at)} · ${mode === "ask" ? count(runs.length, "task") : editor}`,
    tone,
    verdict,
  };
}
