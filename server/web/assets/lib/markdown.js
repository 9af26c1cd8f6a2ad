// Shows the Markdown that models write. It builds elements from a short list, and all else stays text.

import { el } from "./dom.js";
import { unmasked } from "./format.js";

/** @typedef {(name: string) => string | undefined} Resolve Gives the URL of a file that a step wrote. */

const deepest = 8;

const fence = /^\s*(`{3,}(?!.*`)|~{3,})/;
const heading = /^ {0,3}(#{1,6}) +(.*)/;
const rule = /^ {0,3}([-*_])( *\1){2,} *$/;
const quote = /^ {0,3}>(?: |$)(?! *[-+$€£]?\d)/; // "> 100 orders" is a comparison
const item = /^( *)(?:[-*+]|(\d{1,9})[.)]) +(?=\S)/;

// Stars inside a word are no emphasis, and underscores never are, so 2*3*4 and __init__ are shown as written.
const span = new RegExp(
  [
    String.raw`\\(?<escaped>[\\*_|#<>$\x60])`,
    "(?<ticks>`{1,3})(?<code>[^`].{0,999}?)\\k<ticks>",
    String.raw`(?<image>!?)\[(?<label>[^\[\]]{0,300})\]\((?<target>[^()]{1,999})\)`,
    String.raw`(?<![\p{L}\p{N})*])(?<stars>\*{1,3})(?=[^\s*])(?<stressed>.{1,999}?)(?<=[^\s*\\])\k<stars>(?![\p{L}\p{N}(*])`,
  ].join("|"),
  "gu",
);

/**
 * Nothing is fetched or linked but the files that `resolve` knows.
 * @param {string} text
 * @param {{resolve?: Resolve}} options
 */
export function renderMarkdown(text, { resolve = () => undefined } = {}) {
  const fragment = document.createDocumentFragment();
  for (const block of blocks(unmasked(text).split(/\r?\n/), resolve, 0)) fragment.append(block);
  return fragment;
}

/**
 * @param {string[]} lines
 * @param {Resolve} resolve
 * @param {number} depth
 * @returns {HTMLElement[]}
 */
function blocks(lines, resolve, depth) {
  let at = 0;
  /** Takes the lines from here on that pass the test. */
  const take = (/** @type {(line: string) => unknown} */ test) => {
    const first = at;
    while (at < lines.length && test(lines[at])) at++;
    return lines.slice(first, at);
  };
  const nested = (/** @type {string[]} */ inner) =>
    depth < deepest ? blocks(inner, resolve, depth + 1) : [el("p", {}, inner.join("\n"))];
  const startsTable = () => lines[at].includes("|") && isDivider(lines[at + 1] ?? "");

  /** @type {(mark: string) => HTMLElement} */
  const code = (mark) => {
    const margin = new RegExp(`^ {0,${lines[at++].indexOf(mark)}}`);
    const inner = take((line) => !line.trimStart().startsWith(mark) || line.replaceAll(mark[0], "").trim());
    at++;
    return el("pre", { tabindex: "0" }, el("code", {}, inner.map((line) => line.replace(margin, "")).join("\n")));
  };

  /** @type {(ordered: boolean) => HTMLElement} */
  const list = (ordered) => {
    const node = el(ordered ? "ol" : "ul");
    for (let head = item.exec(lines[at]); head && Boolean(head[2]) === ordered; head = item.exec(lines[at] ?? "")) {
      const [{ length: width }, { length: indent }, number] = head;
      const first = lines[at++].slice(width);
      const rest = take((line) => !line.trim() || line.search(/\S/) > indent + 1);
      const inner = [first, ...rest.map((line) => line.slice(Math.min(width, line.search(/\S|$/))))];
      node.append(el("li", number ? { value: number } : {}, ...nested(inner))); // an item keeps its own number
    }
    return node;
  };

  const block = () => {
    const line = lines[at];
    const [mark, title, head] = [fence.exec(line), heading.exec(line), item.exec(line)];
    if (mark) return code(mark[1]);
    if (title || rule.test(line)) {
      at++;
      return title ? el(title[1].length < 3 ? "h4" : "h5", {}, ...spans(title[2], resolve)) : el("hr");
    }
    if (quote.test(line))
      return el("blockquote", {}, ...nested(take((l) => quote.test(l)).map((l) => l.replace(quote, ""))));
    if (head) return list(Boolean(head[2]));
    if (startsTable())
      return table(
        take((row) => row.includes("|")),
        resolve,
      );
    at++;
    const rest = take(
      (l) => l.trim() && ![fence, heading, rule, quote, item].some((kind) => kind.test(l)) && !startsTable(),
    );
    const node = el("p", {}, ...spans(line.trim(), resolve));
    for (const next of rest) node.append(el("br"), ...spans(next.trim(), resolve));
    return node;
  };

  const found = [];
  for (take((line) => !line.trim()); at < lines.length; take((line) => !line.trim())) found.push(block());
  return found;
}

/** @param {string} row */
const cellsOf = (row) =>
  row
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim());

/** @param {string} row */
const isDivider = (row) => row.includes("|") && cellsOf(row).every((cell) => /^:?-+:?$/.test(cell));

/**
 * A row with more cells than the header keeps them all.
 * @param {string[]} lines
 * @param {Resolve} resolve
 */
function table(lines, resolve) {
  const [header, divider, ...rows] = lines.map(cellsOf);
  const kind = (/** @type {number} */ i) => (/^-+:$/.test(divider[i] ?? "") ? "number" : "text");
  /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
  const row = (tag, cells) =>
    el("tr", {}, ...cells.map((cell, i) => el(tag, { class: kind(i) }, ...spans(cell, resolve))));
  const [head, body] = [el("thead", {}, row("th", header)), el("tbody", {}, ...rows.map((cells) => row("td", cells)))];
  return el("div", { class: "grid", tabindex: "0", role: "group", "aria-label": "Table" }, el("table", {}, head, body));
}

/**
 * @param {string} text
 * @param {Resolve} resolve
 * @returns {(Node | string)[]}
 */
function spans(text, resolve) {
  const found = [];
  let end = 0;
  for (const match of text.matchAll(span)) {
    const { escaped, code, image, label, target, stars, stressed } = match.groups ?? {};
    found.push(text.slice(end, match.index));
    if (code) found.push(el("code", {}, code));
    else if (stars) found.push(el(stars.length > 1 ? "strong" : "em", {}, ...spans(stressed, resolve)));
    else found.push(escaped ?? reference(Boolean(image), label, target, resolve) ?? match[0]);
    end = match.index + match[0].length;
  }
  return [...found, text.slice(end)];
}

/**
 * Shows or offers a file that a step wrote, under any of the paths that models give it.
 * @param {boolean} isImage
 * @param {string} label
 * @param {string} target
 * @param {Resolve} resolve
 */
function reference(isImage, label, target, resolve) {
  const name = target
    .replace(/^(sandbox:|attachment:)?(\/work\/|\/mnt\/data\/|\/home\/user\/|\.\/)?/, "")
    .replaceAll("%20", " ");
  const url = resolve(name);
  if (!url) return undefined;
  return isImage ? el("img", { src: url, alt: label }) : el("a", { href: url, download: name }, label || name);
}
