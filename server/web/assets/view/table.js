import { bytesOf, decode, sizeOf } from "../lib/bytes.js";
import { isNumber, parseTable } from "../lib/csv.js";
import { el } from "../lib/dom.js";
import { count } from "../lib/format.js";

/** @import { WireFile } from "../types.js" */

const most = { bytes: 256 << 10, rows: 100, columns: 40, characters: 300 };

/**
 * Shows the start of a CSV file, however large the file is.
 * @param {WireFile} file
 */
export function table(file) {
  const cut = sizeOf(file) > most.bytes;
  const { title, header, rows } = parseTable(decode(bytesOf(file, most.bytes), cut), cut);
  if (header.length === 0) return el("p", { class: "extent" }, "This table is empty.");

  const shown = rows.slice(0, most.rows);
  const width = Math.max(header.length, ...shown.map((row) => row.length));
  const kinds = Array.from({ length: Math.min(width, most.columns) }, (_, i) => {
    const cells = shown.map((row) => row[i]).filter(Boolean);
    return cells.length > 0 && cells.every(isNumber) ? "number" : "text";
  });
  /** @type {(tag: "th" | "td", row: string[]) => HTMLElement} */
  const line = (tag, row) => el("tr", {}, ...kinds.map((kind, i) => el(tag, { class: kind }, clipped(row[i] ?? ""))));

  let extent = count(rows.length, "row");
  if (cut) extent = `The first ${count(shown.length, "row")}`;
  else if (rows.length > shown.length) extent = `The first ${shown.length} of ${extent}`;
  extent += width > kinds.length ? `, ${kinds.length} of ${count(width, "column")}` : `, ${count(width, "column")}`;

  const grid = el(
    "table",
    {},
    title && el("caption", {}, clipped(title)),
    el("thead", {}, line("th", header)),
    el("tbody", {}, ...shown.map((row) => line("td", row))),
  );
  return el(
    "div",
    {},
    el("div", { class: "grid", tabindex: "0", role: "group", "aria-label": file.name }, grid),
    el("p", { class: "extent" }, extent),
  );
}

/** @param {string} cell */
const clipped = (cell) => (cell.length > most.characters ? `${cell.slice(0, most.characters)}…` : cell);
