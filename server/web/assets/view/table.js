import { bytesOf, decode, sizeOf } from "../lib/bytes.js";
import { findSeparator, isNumber, none, parseTable } from "../lib/csv.js";
import { el, fill } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { excerpt } from "./excerpt.js";

/** @import { Table } from "../lib/csv.js" */
/** @import { WireFile } from "../types.js" */

const most = { bytes: 256 << 10, rows: 100, columns: 40, characters: 300 };

/** The ways to show a file, each with its separator. */
const views = { Comma: ",", Semicolon: ";", Tab: "\t", Bar: "|", "One column": none, "Raw text": undefined };

/**
 * Shows the start of a CSV file, however large the file is. If its separator is in doubt,
 * it is shown as text until the person chooses one.
 * @param {WireFile} file
 */
export function table(file) {
  const cut = sizeOf(file) > most.bytes;
  const text = decode(bytesOf(file, most.bytes), cut);
  if (!cut && text.trim() === "") return el("p", { class: "extent" }, "This table is empty.");

  const found = findSeparator(text, cut);
  const [body, extent] = [el("div"), el("p", { class: "extent", "aria-live": "polite" })];
  const choices = Object.entries(views)
    .filter(([, separator]) => !separator || separator === none || text.includes(separator))
    .map(([label, separator]) => ({ separator, button: el("button", { type: "button" }, label) }));
  const show = (/** @type {string | undefined} */ chosen) => {
    for (const { separator, button } of choices) button.ariaPressed = String(separator === chosen);
    const parsed = chosen === undefined ? undefined : parseTable(text, cut, chosen);
    const asText = found ? "The text as it is" : "The separator is in doubt, so this is the text as it is. Choose one:";
    fill(body, parsed ? grid(parsed, file.name) : excerpt(file));
    extent.textContent = parsed ? extentOf(parsed, cut) : asText;
  };
  for (const { separator, button } of choices) button.addEventListener("click", () => show(separator));
  show(found);

  const buttons = choices.map(({ button }) => button);
  const chooser = el("div", { class: "separators", role: "group", "aria-label": "Separator" }, ...buttons);
  return el("div", {}, body, el("div", { class: "under" }, extent, chooser));
}

/** @param {Table} table */
const widthOf = ({ header, rows }) => Math.max(header.length, ...rows.slice(0, most.rows).map((row) => row.length));

/**
 * @param {Table} table
 * @param {boolean} cut
 */
function extentOf(table, cut) {
  const [{ rows }, width] = [table, widthOf(table)];
  const empty = rows.filter((row) => !row.some(Boolean)).length;
  let extent = count(rows.length, "row") + (empty > 0 ? ` (${empty.toLocaleString("en")} empty)` : "");
  if (cut) extent = `The first ${count(Math.min(rows.length, most.rows), "row")}`;
  else if (rows.length > most.rows) extent = `The first ${most.rows} of ${extent}`;
  return `${extent}, ${width > most.columns ? `${most.columns} of ` : ""}${count(width, "column")}`;
}

/**
 * @param {Table} table
 * @param {string} name
 */
function grid(table, name) {
  const { title, header, rows } = table;
  const shown = rows.slice(0, most.rows);
  const kinds = Array.from({ length: Math.min(widthOf(table), most.columns) }, (_, i) => {
    const cells = shown.map((row) => row[i]).filter(Boolean);
    return cells.length > 0 && cells.every(isNumber) ? "number" : "text";
  });
  /** @type {(tag: "th" | "td", row: string[]) => HTMLElement} */
  const line = (tag, row) => el("tr", {}, ...kinds.map((kind, i) => el(tag, { class: kind }, clipped(row[i] ?? ""))));

  const cells = el(
    "table",
    {},
    title && el("caption", {}, clipped(title)),
    el("thead", {}, line("th", header)),
    el("tbody", {}, ...shown.map((row) => line("td", row))),
  );
  return el("div", { class: "grid", tabindex: "0", role: "group", "aria-label": name }, cells);
}

/** @param {string} cell */
const clipped = (cell) => (cell.length > most.characters ? `${cell.slice(0, most.characters)}…` : cell);
