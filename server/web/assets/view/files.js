// The files that a program left. Pictures are only ever images, and HTML is only ever text.

import { button, relabel } from "../lib/buttons.js";
import { dataURL, download, sizeOf } from "../lib/bytes.js";
import { el } from "../lib/dom.js";
import { count, size, unmasked } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { excerpt } from "./excerpt.js";
import { table } from "./table.js";

/** @import { Execution, WireFile } from "../types.js" */

const pictureTypes = new Map([
  ["gif", "image/gif"],
  ["jpeg", "image/jpeg"],
  ["jpg", "image/jpeg"],
  ["png", "image/png"],
  ["svg", "image/svg+xml"],
  ["webp", "image/webp"],
]);

const most = { opened: 8, omitted: 20 };

const byName = new Intl.Collator("en", { numeric: true });

/**
 * @param {Pick<Execution, "files" | "files_omitted">} result
 * @param {object} options
 * @param {(file: WireFile) => void} options.use makes a file an input of the next run
 * @param {(name: string) => void} [options.fetch] downloads one that was left behind, from its session
 * @param {WireFile[]} [options.embedded] pictures that are shown elsewhere, and so start closed here
 */
export function files(result, { use, fetch, embedded = [] }) {
  const [returned, omitted] = [result.files ?? [], result.files_omitted ?? []];
  if (returned.length + omitted.length === 0) return null;
  let opened = 0;
  const rank = (/** @type {WireFile} */ file) => (typeOfPicture(file) ? 0 : 1);
  const items = returned
    .toSorted((a, b) => rank(a) - rank(b) || byName.compare(a.name, b.name))
    .map((file) => {
      const { symbol, preview } = kindOf(file);
      return item(file, symbol, preview, symbol !== "file" && !embedded.includes(file) && opened++ < most.opened, use);
    });
  const listed = omitted.slice(0, most.omitted);
  const names = unmasked(listed.join(", ")) + (omitted.length > most.omitted ? ", …" : "");
  const note = `${count(omitted.length, "file")} left behind, for size or an unsafe name: ${names}`;
  const downloads = fetch
    ? listed.map((name) => button("download", `Download ${unmasked(name)}`, () => fetch(name)))
    : [];
  return el(
    "section",
    { class: "files" },
    el("div", { class: "heading" }, el("h4", {}, "Files")),
    el("ul", {}, ...items),
    omitted.length > 0 && el("div", { class: "hint" }, el("p", {}, note), ...downloads),
  );
}

/** @param {WireFile} file */
const extensionOf = (file) => /\.(\w+)$/.exec(file.name)?.[1].toLowerCase() ?? "";

/** @param {WireFile} file */
const typeOfPicture = (file) => pictureTypes.get(extensionOf(file));

/**
 * Any file but a picture gets a type that a browser can only save.
 * @param {WireFile} file
 */
export const urlOf = (file) => dataURL(file, typeOfPicture(file) ?? "application/octet-stream");

/**
 * @param {WireFile} file
 * @returns {{symbol: string, preview?: () => HTMLElement}}
 */
function kindOf(file) {
  const [extension, type] = [extensionOf(file), typeOfPicture(file)];
  if (type) return { symbol: "chart", preview: () => picture(file, type) };
  if (extension === "csv" || extension === "tsv") return { symbol: "table", preview: () => table(file) };
  return { symbol: "file", preview: file.encoding !== "base64" && file.content ? () => excerpt(file) : undefined };
}

/**
 * @param {WireFile} file
 * @param {string} symbol
 * @param {(() => HTMLElement) | undefined} preview
 * @param {boolean} open
 * @param {(file: WireFile) => void} use
 */
function item(file, symbol, preview, open, use) {
  const name = unmasked(file.name);
  /** @type {(symbol: string, label: string, action: () => void) => HTMLElement} */
  const action = (symbol, label, act) =>
    button(symbol, label, act, { "aria-label": `${label}: ${name}`, title: label });
  const body = el("div", { class: "preview", hidden: "" });
  const toggle = action("eye", "View", () => reveal(Boolean(body.hidden)));
  const reveal = (/** @type {boolean} */ shown) => {
    if (shown && preview && !body.firstChild) body.append(preview());
    body.hidden = !shown;
    toggle.title = shown ? "Hide" : "View";
    toggle.ariaLabel = `${toggle.title}: ${name}`;
    relabel(toggle, shown ? "fold" : "eye", toggle.title);
  };
  reveal(open);
  const row = el(
    "div",
    { class: "row" },
    icon(symbol),
    el("span", { class: "name clipped", title: name }, name),
    el("small", {}, size(sizeOf(file))),
    preview && toggle,
    action("clip", "Use as input", () => use(file)),
    action("download", "Download", () => download(file)),
  );
  return el("li", {}, row, body);
}

/**
 * @param {WireFile} file
 * @param {string} type
 */
function picture(file, type) {
  const image = el("img", { src: dataURL(file, type), alt: `${unmasked(file.name)}, made by the program` });
  image.addEventListener("error", () =>
    image.replaceWith(el("p", { class: "extent" }, "This is not a valid picture.")),
  );
  return image;
}
