// Shows a table that a program displayed as HTML, as pandas does. The HTML is never parsed by the browser:
// only the cells' text and their spans are read from it, and a new table is built of those.

import { isNumber } from "../lib/csv.js";
import { el } from "../lib/dom.js";
import { unmasked } from "../lib/format.js";

const most = { characters: 1 << 20, cells: 10_000, span: 1000 };
const token = /<(\/?)([a-z][a-z\d]{0,15})([^<>]*)>|[^<]+|</gi;
const entities = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " ", times: "×" }));

/**
 * @param {string | undefined} html
 * @returns {HTMLElement | undefined} nothing unless the HTML has exactly one table, of a size that can be shown whole
 */
export function htmlTable(html) {
  if (!html || html.length > most.characters || html.match(/<table\b/gi)?.length !== 1) return undefined;
  const [head, body, around] = [el("thead"), el("tbody"), el("p", { class: "extent" })];
  let [section, cells, skipping] = [body, 0, ""];
  /** @type {HTMLElement} */
  let place = around;
  for (const [text, slash, name, attributes] of html.matchAll(token)) {
    const tag = name && slash + name.toLowerCase();
    if (skipping) skipping = tag === skipping ? "" : skipping;
    else if (!tag) place.append(unmasked(unescaped(text)));
    else if (tag === "style" || tag === "script") skipping = `/${tag}`;
    else if (tag === "thead") section = head;
    else if (tag === "/thead" || tag === "tbody") section = body;
    else if (tag === "tr") section.append(el("tr"));
    else if (tag === "br") place.append(" ");
    else if (tag === "/td" || tag === "/th" || tag === "/table") place = around;
    else if (tag === "td" || tag === "th") {
      if (++cells > most.cells) return undefined;
      place = el(tag, spans(attributes));
      (section.lastElementChild ?? section.appendChild(el("tr"))).append(place);
    }
  }
  if (cells === 0) return undefined;
  const table = el("table", {}, head, body);
  for (const cell of table.querySelectorAll("th, td")) cell.textContent = cell.textContent.trim();
  alignNumbers(head, body);
  around.textContent = around.textContent.replace(/\s+/g, " ").trim();
  const grid = el("div", { class: "grid", tabindex: "0", role: "group", "aria-label": "Table" }, table);
  return el("div", { class: "displayed" }, grid, around.textContent !== "" && around);
}

/**
 * Counts columns from the right, since the spans of an index shorten rows on the left.
 * @param {HTMLTableSectionElement} head
 * @param {HTMLTableSectionElement} body
 */
function alignNumbers(head, body) {
  const rows = (/** @type {HTMLTableSectionElement} */ section) =>
    [...section.rows].map((row) => [...row.cells].reverse());
  const [headings, values] = [rows(head), rows(body)];
  for (let i = 0; i < Math.min(values[0]?.length ?? 0, 100); i++) {
    const column = values.flatMap((row) => row[i] ?? []);
    const numeric = column.every(
      ({ localName, textContent: text }) => localName === "td" && /^(NaN|\.\.\.|)$/.test(text) !== isNumber(text),
    );
    if (numeric) for (const cell of [...column, ...headings.flatMap((row) => row[i] ?? [])]) cell.className = "number";
  }
}

/** @param {string} attributes */
function spans(attributes) {
  const found = [...attributes.matchAll(/\b(colspan|rowspan)="?(\d{1,4})/gi)];
  return Object.fromEntries(found.map(([, name, count]) => [name, String(Math.min(Number(count), most.span))]));
}

/** @param {string} text */
function unescaped(text) {
  return text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|(\w{1,8}));/gi, (whole, number, name) => {
    if (name) return entities.get(name) ?? whole;
    const point = Number(`0${number}`);
    return point <= 0x10ffff ? String.fromCodePoint(point) : whole;
  });
}
