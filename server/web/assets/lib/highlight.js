// Colours Python, whole or half written.

import { el } from "./dom.js";
import { unmasked } from "./format.js";

const keywords =
  "and as assert async await break class continue def del elif else except finally for from global if import " +
  "in is lambda nonlocal not or pass raise return try while with yield";

const strings = ['"""', "'''"]
  .map((mark) => String.raw`${mark}(?:\\[^]?|[^\\])*?(?:${mark}|$)`)
  .concat(['"', "'"].map((mark) => String.raw`${mark}(?:\\[^]?|[^\\\n${mark}])*${mark}?`));

const token = new RegExp(
  [
    "(?<comment>#.*)",
    `(?<string>[rRbBfFtTuU]{0,2}(?:${strings.join("|")}))`,
    String.raw`(?<keyword>(?:${keywords.replaceAll(" ", "|")})\b)`,
    String.raw`(?<constant>(?:True|False|None)\b|\d[\w.]*)`,
    String.raw`(?<call>[\p{L}_][\p{L}\d_]*(?=\())`,
    String.raw`[\p{L}_][\p{L}\d_]*`,
  ].join("|"),
  "gu",
);

/** Past this many characters the rest stays plain, so that typing stays quick. */
const mostColoured = 50_000;

/** @param {string} source */
export function highlight(source) {
  const code = unmasked(source);
  const fragment = document.createDocumentFragment();
  let end = 0;
  for (const match of code.slice(0, mostColoured).matchAll(token)) {
    const kind = Object.entries(match.groups ?? {}).find(([, text]) => text)?.[0];
    if (!kind) continue;
    fragment.append(code.slice(end, match.index), el("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  fragment.append(code.slice(end));
  return fragment;
}
