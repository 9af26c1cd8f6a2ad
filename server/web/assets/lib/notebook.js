// Writes a thread as a Jupyter notebook, which needs nothing of brz to run.

/** @import { WireFile } from "../types.js" */

/**
 * @typedef {object} Outcome What a notebook needs of a step's result.
 * @property {string} status
 * @property {string} stdout
 * @property {string} stderr
 * @property {WireFile[]} [files]
 * @property {{main: boolean, data: Record<string, string>}[]} [outputs]
 */
/** @typedef {{code: string, result?: Outcome}} Step */
/** @typedef {{id: string, name: string, blob: Blob}} Input */
/** @typedef {{question: string, files: Input[], steps: Step[], answer?: string, warning?: string}} Turn */

/** Up to this many bytes of files travel inside the notebook. */
const mostPacked = 16 << 20;

/** The start of a quoted path in the sandbox's folder. In the notebook that is the current one. */
const workFolder = /(?<=["'])(?:\/work|\/mnt\/data|\/home\/user)(?=[/"'])/g;

const caution = "A model wrote this code. Here it runs with your own files and network, so read it first.";

/** @param {Turn[]} turns */
export async function toNotebook(turns) {
  /** @type {object[]} */
  const cells = [markdown(caution)];
  /** @type {Map<string, string>} the id of the file that has each name so far */
  const unpacked = new Map();
  const room = { bytes: mostPacked };
  const all = turns.flatMap(({ files }) => files);
  const last = new Map(all.map(({ name, id }) => [name, id]));
  const replaced = new Set(all.filter(({ name, id }) => last.get(name) !== id).map(({ name }) => name));
  for (const { question, files, steps, answer, warning } of turns) {
    cells.push(
      markdown(
        `## ${question
          .trim()
          .replace(/[!-/:-@[-`{-~]/g, entity)
          .replace(/\s*\n\s*/g, "<br>")}`,
      ),
    );
    const added = files.filter(({ id, name }) => unpacked.get(name) !== id);
    if (added.length > 0) {
      cells.push(code(await unpacking(added, replaced, room), [], { jupyter: { source_hidden: true } }));
    }
    for (const { id, name } of added) unpacked.set(name, id);
    cells.push(...steps.filter((step) => step.code).map(stepCell));
    if (warning) cells.push(markdown(`**Warning:** ${inert(warning)}`));
    if (answer) cells.push(markdown(inert(answer)));
  }
  const metadata = { kernelspec: { name: "python3", display_name: "Python 3", language: "python" } };
  return JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 4 }, null, 1);
}

/** @param {string} character */
const entity = (character) => `&#${character.codePointAt(0)};`;

/**
 * Keeps a model's words from loading a picture or holding HTML, and its prices from being read as formulas.
 * @param {string} text
 */
const inert = (text) =>
  text
    .replace(/<(?=[a-z/!?])|!(?=\[)/gi, entity)
    .replace(/(```[\s\S]*?```|`.*?`|\\\$)|\$/g, (_, kept) => kept ?? "\\$");

/** @param {string} source */
const markdown = (source) => ({ cell_type: "markdown", metadata: {}, source });

/** @type {(source: string, outputs: object[], metadata: object) => object} */
const code = (source, outputs, metadata) => ({ cell_type: "code", execution_count: null, metadata, outputs, source });

/**
 * A step that failed may have set what a later one needs, so it runs, and Jupyter goes on past it.
 * One that was stopped, by a limit or by hand, might never end there, so it is only shown.
 * @param {Step} step
 */
function stepCell({ code: source, result }) {
  if (result?.status !== "ok" && result?.status !== "error") {
    return { cell_type: "raw", metadata: {}, source: `# Not run here, since it did not finish.\n${source}` };
  }
  const mayRaise = result.status === "error" || /\bsys\.exit\(|\bSystemExit\b/.test(source);
  return code(source.replace(workFolder, "."), outputsOf(result), mayRaise ? { tags: ["raises-exception"] } : {});
}

/**
 * Only text and pictures are kept: a program's HTML could reach the network from the reader's browser.
 * @param {Outcome} result
 */
function outputsOf({ stdout, stderr, files, outputs }) {
  const streams = Object.entries({ stdout, stderr }).filter(([, text]) => text);
  const pictures = (files ?? []).filter((file) => file.name.endsWith(".png") && file.encoding === "base64");
  const shown = outputs ?? pictures.map((file) => ({ main: false, data: { "image/png": file.content } }));
  const forms = shown.map(({ main, data }) =>
    Object.entries(data).filter(
      ([type]) => ["image/png", "image/jpeg"].includes(type) || (main && type === "text/plain"),
    ),
  );
  return [
    ...streams.map(([name, text]) => ({ output_type: "stream", name, text })),
    ...forms
      .filter((kept) => kept.length > 0)
      .map((kept) => ({ output_type: "display_data", metadata: {}, data: Object.fromEntries(kept) })),
  ];
}

/**
 * Returns Python that writes the files beside the notebook, and asks for those that are too large to travel.
 * A string in JSON is one in Python too.
 * @param {Input[]} files
 * @param {Set<string>} replaced the names that stood for more than one file in the thread
 * @param {{bytes: number}} room what is left for all such cells
 */
async function unpacking(files, replaced, room) {
  const [rows, swaps] = [/** @type {string[]} */ ([]), /** @type {string[]} */ ([])];
  for (const { name, blob } of files) {
    const [quoted, fits] = [JSON.stringify(name), blob.size <= room.bytes];
    if (fits) room.bytes -= blob.size;
    rows.push(`    ${quoted}: ${fits ? `"${await packed(blob)}"` : "None"},`);
    if (replaced.has(name)) swaps.push(`${quoted}: ${fits ? "None" : blob.size}`);
  }
  const swapping = `
# The thread had several files of these names, so another that is here now is set aside.
for _name, _size in {${swaps.join(", ")}}.items():
    _path = _pathlib.Path(_name)
    if _path.exists() and _path.stat().st_size != _size:
        _path.rename(f"{_name}.{__import__('time').time_ns()}.old")
`;
  return `# Puts the attached files beside this notebook, unless they are there.
import base64 as _base64, gzip as _gzip, pathlib as _pathlib
${swaps.length > 0 ? swapping : ""}
for _name, _packed in {
${rows.join("\n")}
}.items():
    _path = _pathlib.Path(_name)
    if not _path.exists():
        assert _packed, f"{_name} was too large to include: put it beside this notebook"
        _path.parent.mkdir(parents=True, exist_ok=True)
        _path.write_bytes(_gzip.decompress(_base64.b64decode(_packed)))`;
}

/** @param {Blob} blob */
async function packed(blob) {
  const bytes = new Uint8Array(
    await new Response(blob.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer(),
  );
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}
