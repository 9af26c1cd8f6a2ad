// The answer of a task that worked in steps: its words, and then its charts, tables and files.

import { copyButton } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { renderMarkdown } from "../lib/markdown.js";
import { curl } from "../lib/shell.js";
import { requestOf } from "../request.js";
import { files, urlOf } from "./files.js";
import { htmlTable } from "./html-table.js";
import { total } from "./inputs.js";

/** @import { Entry, Run, WireFile } from "../types.js" */
/** @import { Actions } from "./card.js" */

/** Larger files do not fit into one call in every profile, so the task cannot be copied as one. */
const mostCopied = 16 << 20;

/**
 * @param {Entry} entry
 * @param {Run} run
 * @param {Actions} actions
 */
export function answer(entry, run, actions) {
  const results = run.attempts.flatMap(({ result }) => result ?? []);
  const own = written([run]);
  const returned = [...own.values()].flatMap((file) => file ?? []);
  const thread = written(entry.runs.slice(0, entry.runs.indexOf(run) + 1));
  const resolve = (/** @type {string} */ name) => {
    const file = thread.get(name);
    return file && urlOf(file);
  };
  const words = el("div", { class: "markdown", dir: "auto" }, renderMarkdown(run.answer ?? "", { resolve }));
  const sources = new Set([...words.querySelectorAll("img")].map((image) => image.getAttribute("src")));
  const embedded = returned.filter((file) => sources.size > 0 && sources.has(urlOf(file)));

  // Earlier steps' tables are looks at the data. Those of the last step that worked are what the answer rests on.
  const outputs = results.findLast(({ status }) => status === "ok")?.outputs ?? [];
  const tables = outputs.flatMap(({ data }) => htmlTable(data["text/html"]) ?? []).slice(-4);
  const fetch = (/** @type {string} */ name) => actions.fetch?.(entry, run, name);
  const made = files(
    {
      files: returned,
      files_omitted: [...own.keys()].filter((name) => !own.get(name)),
    },
    { use: actions.use, fetch, embedded },
  );
  if (!run.answer && !run.warning && !made) return null;
  return el(
    "section",
    { class: "answer", "aria-label": "Answer" },
    run.warning && el("p", { class: "hint warning" }, run.warning),
    run.stateLost &&
      el("p", { class: "hint warning" }, "The session lost its variables during this task, or just before it."),
    run.answer && words,
    ...tables,
    made,
    run.answer &&
      el(
        "div",
        { class: "tools" },
        copyButton("copy", "Copy answer", () => run.answer ?? ""),
        total(run.input.files) <= mostCopied &&
          copyButton("terminal", "Copy as curl", async () => curl(await requestOf(run))),
      ),
  );
}

/**
 * The last version of each file that steps wrote, by name; undefined for one that was too large to come back.
 * A step that failed may have drawn half a chart, so its pictures are left with the step.
 * @param {Run[]} runs
 */
function written(runs) {
  /** @type {Map<string, WireFile | undefined>} */
  const byName = new Map();
  for (const result of runs.flatMap(({ attempts }) => attempts.flatMap(({ result }) => result ?? []))) {
    for (const file of result.files ?? []) {
      if (result.status === "ok" || !/^figure-\d+\.\w+$/.test(file.name)) byName.set(file.name, file);
    }
    for (const name of result.files_omitted ?? []) byName.set(name, undefined);
  }
  return byName;
}
