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
/** @typedef {{question: string, answer?: string, steps: Step[]}} Turn */
/** @typedef {{name: string, blob: Blob}} Input */

/** Up to this many bytes of files travel inside the notebook. */
const mostPacked = 16 << 20;

/** The start of a quoted path in the sandbox's folder. In the notebook that is the current one. */
const workFolder = /(?<=["'])(?:\/work|\/mnt\/data|\/home\/user)(?=[/"'])/g;

/** @param {{turns: Turn[], files: Input[]}} thread */
export async function toNotebook({ turns, files }) {
  /** @type {object[]} */
  const cells = files.length > 0 ? [code(await unpacking(files), [], { jupyter: { source_hidden: true } })] : [];
  for (const { question, answer, steps } of turns) {
    cells.push(
      markdown(
        `## ${question
          .trim()
          .replace(/[!-/:-@[-`{-~]/g, entity)
          .replace(/\s*\n\s*/g, "<br>")}`,
      ),
    );
    cells.push(...steps.filter((step) => step.code).map(stepCell));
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
 * One that a limit stopped would meet no limit there, so it is only shown.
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
 */
async function unpacking(files) {
  const rows = [];
  let room = mostPacked;
  for (const { name, blob } of files) {
    const fits = blob.size <= room;
    if (fits) room -= blob.size;
    rows.push(`    ${JSON.stringify(name)}: ${fits ? `"${await packed(blob)}"` : "None"},`);
  }
  return `# Puts the attached files beside this notebook, unless they are there.
import base64 as _base64, gzip as _gzip, pathlib as _pathlib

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
