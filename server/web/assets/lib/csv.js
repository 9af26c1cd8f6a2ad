// Reads delimited text as people and spreadsheets save it. Cells stay as they were written.

/** @typedef {{title: string, header: string[], rows: string[][]}} Table */

/** @param {string} cell */
export const isNumber = (cell) =>
  cell.length < 40 && /^[-+−(]?\p{Sc}?\s?\d[\d.,'\s]*(e[-+]?\d+)?[%)\p{Sc}]?$/iu.test(cell);

/**
 * @param {string} text
 * @param {boolean} cut whether more follows, so that the last row may be incomplete
 * @returns {Table}
 */
export function parseTable(text, cut) {
  const declared = /^"?sep=(.)"?[\r\n]/i.exec(text); // Excel's own first line
  const body = text.slice(declared?.[0].length ?? 0);
  const rows = split(body, declared?.[1] ?? sniff(body.slice(0, 1 << 15)));
  if (cut && rows.length > 1) rows.pop();

  const start = rows.findIndex((row) => row.slice(1).some(Boolean));
  const titled = start > 0 && start <= 10 && !rows[start].every(isNumber);
  const title = titled ? rows.splice(0, start).map((row) => row[0]) : [];
  return { title: title.join(" · "), header: rows[0] ?? [], rows: rows.slice(1) };
}

/**
 * Picks the separator that gives the most rows of one width. A tie goes against the comma,
 * which is also a decimal mark.
 * @param {string} sample
 */
function sniff(sample) {
  let best = { separator: "\n", rows: 0 }; // one column
  const lines = split(sample, "\n").map((row) => row[0]);
  if (!/[,;|\t]/.test(lines[0] ?? "") && lines.slice(1).every((line) => /^-?[\d.]+(,\d+)?$/.test(line)))
    return best.separator;

  for (const separator of ["\t", ";", ",", "|"]) {
    /** @type {Map<number, number>} */
    const widths = new Map();
    for (const { length } of split(sample, separator))
      if (length > 1) widths.set(length, (widths.get(length) ?? 0) + 1);
    const rows = Math.max(0, ...widths.values());
    const common = [...widths.values()].reduce((sum, n) => sum + n, 0) * 2 >= lines.length;
    if (rows > best.rows && (common || rows > 1)) best = { separator, rows };
  }
  return best.separator;
}

/**
 * Splits text into its rows that are not blank. A quote counts only at the start of a cell.
 * @param {string} text
 * @param {string} separator
 */
function split(text, separator) {
  /** @type {string[][]} */
  const rows = [[]];
  let cell = "";
  let quoted = false;
  for (let i = 0; i <= text.length; i++) {
    const char = text[i];
    if (quoted && char !== undefined) {
      if (char !== '"') cell += char;
      else if (text[i + 1] === '"') cell += text[++i];
      else quoted = false;
    } else if (char === '"' && cell === "") {
      quoted = true;
    } else if (char === "\n" || char === "\r" || char === separator || char === undefined) {
      rows[rows.length - 1].push(cell.trim());
      cell = "";
      if (char === "\n" || char === "\r") rows.push([]);
    } else if (cell !== "" || char !== " ") {
      cell += char;
    }
  }
  return rows.filter((row) => row.some(Boolean));
}
