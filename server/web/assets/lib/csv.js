// Reads delimited text as people and spreadsheets save it. Cells stay as they were written.

/** @typedef {{title: string, header: string[], rows: string[][]}} Table */
/** @typedef {{cells: string[], text: string}} Line */

/** The separator of a table that has one column. */
export const none = "\n";

const separators = [",", ";", "\t", "|"];
const declaration = /^"?sep=(.)"?(\r\n|\r|\n)/i; // Excel's own first line
const most = { sample: 32 << 10, titles: 10 };

/** @param {string} cell */
export const isNumber = (cell) =>
  cell.length < 40 && /^[-+−(]?\p{Sc}?\s?\d[\d.,'\s]*(e[-+]?\d+)?[%)\p{Sc}]?$/iu.test(cell);

/**
 * @param {string} text
 * @param {boolean} cut whether more follows, so that the last row may be incomplete
 * @param {string} separator
 * @returns {Table}
 */
export function parseTable(text, cut, separator) {
  const lines = split(text.replace(declaration, ""), separator, cut);
  while (lines.at(-1)?.text.trim() === "") lines.pop();
  const filled = lines.filter(isFilled);
  const titles = filled.slice(0, countTitles(filled, separator));
  const start = lines.indexOf(filled[titles.length]);
  const [header = [], ...rows] = start < 0 ? [] : lines.slice(start).map(({ cells }) => cells);
  const title = titles.map(({ cells, text }) => (cells.slice(1).some(Boolean) ? text.trim() : cells[0]));
  return { title: title.join(" · "), header, rows };
}

/**
 * Returns the separator, or undefined if the text can be read in two ways.
 * @param {string} text
 * @param {boolean} cut
 * @returns {string | undefined}
 */
export function findSeparator(text, cut) {
  const declared = declaration.exec(text);
  if (declared) return declared[1];
  const all = separators.map((each) => reading(text.slice(0, most.sample), cut || text.length > most.sample, each));
  let possible = all.filter(({ splits }) => splits);

  // Commas that all stand inside numbers are decimal marks, unless the header is a list with commas too.
  const [comma] = all;
  const { header, rows: below } = possible[1] ?? comma;
  const rows = below.length > 0 ? below : [header];
  if (comma.splits && rows.some((row) => row.text.includes(",")) && !rows.some(hasLooseComma)) {
    const listed = hasLooseComma(comma.header) && /,\S/.test(comma.header.text);
    const alone = possible.length === 1;
    if (comma.even && (listed ? !alone : alone && comma.titles === 0)) return undefined;
    if (!listed || !alone) possible = possible.slice(1);
  }
  if (possible.length === 0) return none;

  // One reading must explain the text better than each other: with fewer lines left over as a title, or more evenly.
  const best = possible.find((one) =>
    possible.every(
      (other) =>
        other === one ||
        (one.titles < other.titles && (one.even || !other.even) && !isProse(one.header)) ||
        (one.titles === other.titles && one.even && !other.even),
    ),
  );
  // Under a first line that it does not split, a separator may be part of a lone column's text.
  return best && (best.titles === 0 || best.tabular) ? best.separator : undefined;
}

/**
 * Describes what one separator makes of a text.
 * @param {string} text
 * @param {boolean} cut
 * @param {string} separator
 */
function reading(text, cut, separator) {
  const lines = split(text, separator, cut);
  const filled = lines.filter(isFilled);
  const titles = countTitles(filled, separator);
  const [header = { cells: [], text: "" }, ...rows] = filled.slice(titles);
  const wide = rows.filter(({ cells }) => cells.length > 1).length;
  const setApart = lines.indexOf(header) > titles || filled[0]?.cells.length === header.cells.length;
  return {
    separator,
    titles,
    header,
    rows,
    splits:
      (header.cells.length > 1 && (rows.length > 0 || titles === 0) && wide * 2 >= rows.length) ||
      wide * 2 > filled.length,
    even: rows.every(({ cells }) => cells.length === header.cells.length),
    tabular: setApart || separator === "\t" || rows.some(({ cells }) => cells.some(isNumber)),
  };
}

/**
 * Counts the lines above the header. Each has one cell, or is a sentence whose commas do not match the next line's.
 * @param {Line[]} lines
 * @param {string} separator
 */
function countTitles(lines, separator) {
  const at = lines.findIndex((line, i) => {
    const next = lines[i + 1] ?? line;
    const sentence = separator === "," && isProse(line) && !isProse(next) && line.cells.length !== next.cells.length;
    return line.cells.slice(1).some(Boolean) && !sentence;
  });
  return at > 0 && at <= most.titles && !lines[at].cells.every(isNumber) ? at : 0;
}

/** @param {Line} line */
const isFilled = ({ cells }) => cells.some(Boolean);

/** @param {Line} line */
const isProse = ({ text }) => text.includes(", ") && !/,\S/.test(text) && !/[;\t|]/.test(text);

/** @param {Line} line */
const hasLooseComma = ({ text }) =>
  text.split(/[;\t|]/).some((cell) => cell.includes(",") && !commaNumber.test(cell.trim()));

/** A number with a comma in it, and perhaps a sign, a currency or a unit. */
const commaNumber =
  /^"?[-+−(]?(\p{Sc}|[A-Z]{3}\s)?\s?((\d+|\d{1,3}([.\s]\d{3})+),\d+|\d{1,3}(,\d{3})+(\.\d+)?)\s?([%)\p{Sc}]|[\p{L}°²³/]{1,4})?"?$/u;

/**
 * Splits text into its lines of cells. A quote counts only at the start of a cell.
 * @param {string} text
 * @param {string} separator
 * @param {boolean} cut
 */
function split(text, separator, cut) {
  /** @type {Line[]} */
  const lines = [];
  /** @type {string[]} */
  let cells = [];
  let [cell, start, quoted] = ["", 0, false];
  for (let i = 0; i <= text.length; i++) {
    const char = text[i];
    if (quoted && char !== undefined) {
      if (char !== '"') cell += char;
      else if (text[i + 1] === '"') cell += text[++i];
      else quoted = false;
    } else if (char === '"' && cell === "") {
      quoted = true;
    } else if (char === "\n" || char === "\r" || char === undefined) {
      lines.push({ cells: [...cells, cell.trim()], text: text.slice(start, i) });
      if (char === "\r" && text[i + 1] === "\n") i++;
      [cells, cell, start] = [[], "", i + 1];
    } else if (char === separator) {
      cells.push(cell.trim());
      cell = "";
    } else if (cell !== "" || char !== " ") {
      cell += char;
    }
  }
  if (cut && lines.length > 1) lines.pop();
  return lines;
}
