// The list of this tab's runs.

import { el, fill, find } from "./lib/dom.js";
import { count } from "./lib/format.js";
import { recall, remember } from "./lib/store.js";
import { verdictOf } from "./view/verdict.js";

/** @import { Entry } from "./types.js" */

/** The characters of history that last over a reload; browsers allow about five million in all. */
const maxSaved = 3_000_000;
const storageKey = "runs.1"; // the number is the version of Entry's shape

export class History {
  /** @type {Entry[]} the newest first */
  #entries = JSON.parse(recall(storageKey) || "[]");
  #list = find("#history", HTMLElement);
  #painted = "";

  /** @param {(entry: Entry) => void} open */
  constructor(open) {
    this.open = open;
    for (const run of this.#entries.flatMap(({ runs }) => runs)) if (run.state === "working") run.state = "stopped";
  }

  /** @param {Entry["mode"]} mode */
  add(mode) {
    /** @type {Entry} */
    const entry = { mode, at: Date.now(), runs: [] };
    this.#entries.unshift(entry);
    return entry;
  }

  /** Stores the newest entries that fit. */
  save() {
    let left = maxSaved;
    const kept = this.#entries.flatMap((entry) => {
      const json = textLength(entry) < left ? JSON.stringify(entry) : "";
      if (!json || json.length > left) return [];
      left -= json.length;
      return json;
    });
    remember(storageKey, `[${kept}]`);
  }

  /** @param {Entry | undefined} current */
  paint(current) {
    const rows = this.#entries.map((entry) => ({ ...summary(entry), current: entry === current }));
    const painted = JSON.stringify(rows);
    if (painted === this.#painted) return;
    this.#painted = painted;
    const buttons = rows.map(({ title, note, tone, verdict, current }, i) => {
      const entry = this.#entries[i];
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
  const lines = (runs[0].body.code ?? "main.py").slice(0, 2000).trim().split("\n");
  const title = runs[0].prompt ?? lines.find((line) => !/^(import |from |\s*$)/.test(line)) ?? lines[0];
  const time = new Date(at).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  const note = `${time} · ${mode === "ask" ? count(runs.length, "task") : "editor"}`;
  return { title: title.slice(0, 120), note, tone, verdict };
}

/**
 * The length of all the strings in a value, which is far quicker to find than its JSON.
 * @param {unknown} value
 * @returns {number}
 */
function textLength(value) {
  if (typeof value === "string") return value.length;
  return value && typeof value === "object" ? Object.values(value).reduce((sum, part) => sum + textLength(part), 0) : 0;
}
