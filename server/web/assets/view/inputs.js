// Shows and changes what a draft has besides its text: attached files and the profile.

import { button } from "../lib/buttons.js";
import { blobOf, sameBytes } from "../lib/bytes.js";
import { announce, el, fill, find } from "../lib/dom.js";
import { duration, size, unmasked } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { newID } from "../lib/store.js";

/** @import { State } from "../state.js" */
/** @import { Attachment, Draft, Input, Profile, WireFile } from "../types.js" */

const tables = /\.([ct]sv(\.gz)?|xls[xmb]?|ods|parquet|pdf)$/i; // brz ask has the same rule
const mostFiles = 1000;

export class Inputs {
  /** @type {Profile[]} */
  #profiles = [];
  #reading = Promise.resolve();
  #storing = 0;
  /** @type {{draft?: Draft, files?: Attachment[]}} */
  #shown = {};
  #select = el("select", { "aria-label": "Profile", hidden: "" });
  #list = el("ul", { "aria-label": "Attached files" });
  #message = el("p", { role: "alert" });
  #excess = el("p", { role: "alert" });
  #chooser = el("input", { type: "file", multiple: "", hidden: "" });
  #attach = button("clip", "Attach", () => this.#chooser.click(), { "aria-label": "Attach files" });

  /**
   * @param {HTMLFormElement} form
   * @param {State} state
   * @param {() => Draft} draft the one that the form shows now
   * @param {{sessions: boolean, attached: () => void}} options sessions says that its files may go into one
   */
  constructor(form, state, draft, options) {
    this.state = state;
    this.draft = draft;
    this.options = options;
    find(".attached", HTMLElement, form).append(this.#list, this.#message, this.#excess);
    find(".controls", HTMLElement, form).prepend(this.#chooser, this.#attach, this.#select);
    this.#select.addEventListener("change", () => {
      draft().profile = this.#select.value;
      state.changed();
    });
    this.#chooser.addEventListener("change", () => {
      this.attach([...(this.#chooser.files ?? [])]);
      this.#chooser.value = "";
    });
  }

  /** @param {Profile[]} profiles */
  setProfiles(profiles) {
    this.#profiles = profiles;
    const narrow = matchMedia("(width < 40rem)").matches;
    const options = profiles.map(({ name, limits }) =>
      el("option", { value: name }, name, !narrow && ` · ${size(limits.memory_bytes)}, ${duration(limits.timeout_ms)}`),
    );
    fill(this.#select, ...options);
    this.#select.hidden = false;
  }

  /** @param {boolean} inSession whether the draft would now be sent to one */
  update(inSession) {
    const draft = this.draft();
    const profile = this.#profileOf(draft);
    if (profile && this.#select.value !== profile.name) this.#select.value = profile.name;
    this.#select.title = `Profile. Packages: ${profile?.packages?.join(", ") || "the standard library"}`;
    const excess = this.#tooMuch(draft, inSession);
    if (this.#excess.textContent !== excess) this.#excess.textContent = excess;
    if (draft !== this.#shown.draft && this.#shown.draft) this.say("");
    if (draft.files !== this.#shown.files) fill(this.#list, ...draft.files.map((file) => this.#chip(file)));
    this.#shown = { draft, files: draft.files };
  }

  /**
   * @param {string} text
   * @param {boolean} bad whether something was refused
   */
  say(text, bad = false) {
    this.#message.textContent = unmasked(text);
    this.#message.classList.toggle("note", !bad);
  }

  /** Ends when every attached file has been read. */
  ready() {
    return this.#reading;
  }

  /**
   * The files and the profile that the form shows. If the files are too large, the form says so instead.
   * @param {boolean} inSession
   * @returns {Input | undefined}
   */
  take(inSession) {
    const draft = this.draft();
    const excess = this.#tooMuch(draft, inSession);
    draft.profile = this.#profileOf(draft)?.name ?? draft.profile;
    if (!excess) return { files: draft.files, profile: draft.profile };
    if (excess !== this.#excess.textContent) this.say(excess, true);
    announce(`Nothing was sent. ${excess}`);
    return undefined;
  }

  /** @param {(File | WireFile)[]} files from the disk, or from an earlier run */
  attach(files) {
    const draft = this.draft();
    this.options.attached();
    this.#reading = this.#reading.then(async () => {
      const outcomes = [];
      for (const file of files) outcomes.push(await this.#add(draft, file));
      const refused = outcomes.flatMap(({ refused }) => refused ?? []);
      const said = [...refused, ...outcomes.flatMap(({ note }) => note ?? [])];
      const more = said.length > 3 ? [`The same or the like holds for ${said.length - 3} more.`] : [];
      this.say([...said.slice(0, 3), ...more].join(" "), refused.length > 0);
    });
    this.#showStoring(1);
    this.state.hold(this.#reading).finally(() => this.#showStoring(-1));
  }

  /** @param {1 | -1} change in the number of attachings that are not yet stored */
  #showStoring(change) {
    this.#storing += change;
    this.#list.ariaBusy = String(this.#storing > 0);
  }

  /**
   * The draft's profile, or the default one if that is not on offer.
   * @param {Draft} draft
   * @returns {Profile | undefined}
   */
  #profileOf(draft) {
    return this.#profiles.find(({ name }) => name === draft.profile) ?? this.#profiles[0];
  }

  /**
   * @param {Draft} draft
   * @param {boolean} inSession
   */
  #tooMuch(draft, inSession) {
    const excess = overLimit(total(draft.files), this.#profileOf(draft), inSession);
    const advice = this.options.sessions && !inSession ? ", or turn off Review and One-shot" : "";
    return excess && `The files are ${excess}. Remove one, or choose a larger profile${advice}.`;
  }

  /**
   * @param {Draft} draft
   * @param {File | WireFile} file
   * @returns {Promise<{refused?: string, note?: string}>}
   */
  async #add(draft, file) {
    const name = file.name.toWellFormed();
    const data = tables.test(name) ? this.#profiles.find((profile) => profile.name === "data") : undefined;
    const switching = data && !this.#profileOf(draft)?.packages?.includes("pandas");
    let blob = file instanceof File ? file : blobOf(file);
    const namesake = draft.files.find((other) => other.name === name);
    try {
      if (namesake && (await sameBytes(namesake.blob, blob))) return { note: `${name} is attached already.` };
      const profile = switching ? data : this.#profileOf(draft);
      const excess = overLimit(total(draft.files) + blob.size, profile, this.options.sessions);
      if (excess) return { refused: `${name} was not attached: the files would be ${excess}.` };
      if (draft.files.length >= mostFiles)
        return { refused: `${name} was not attached: the limit is ${mostFiles} files.` };
      // A chosen file is only a reference, which fails once the file on the disk is changed.
      if (file instanceof File) blob = await new Response(file.stream()).blob();
    } catch {
      return { refused: `${name} could not be read. If it is a folder, attach the files inside it.` };
    }
    const free = freeName(name, draft.files);
    draft.files = [...draft.files, { id: newID(), name: free, blob }];
    if (switching) draft.profile = "data";
    announce(`Attached ${free}${switching ? ", and selected the data profile" : ""}`);
    return free === name ? {} : { note: `Another ${name} is attached, so this one is named ${free}.` };
  }

  /** @param {Attachment} file */
  #chip(file) {
    const name = unmasked(file.name);
    const remove = () => {
      const draft = this.draft();
      draft.files = draft.files.filter((other) => other !== file);
      this.say("");
      this.state.changed();
      this.#attach.focus();
    };
    return el(
      "li",
      {},
      icon(tables.test(name) ? "table" : "file"),
      el("span", { class: "name clipped", title: name }, name),
      el("small", {}, size(file.blob.size)),
      button("close", "", remove, { "aria-label": `Remove ${name}` }),
    );
  }
}

/** @param {Attachment[]} files */
export const total = (files) => files.reduce((sum, { blob }) => sum + blob.size, 0);

/**
 * Gives the excess and not the sum, which rounds to the limit when it is just over it.
 * @param {number} bytes
 * @param {Profile | undefined} profile
 * @param {boolean} inSession
 */
function overLimit(bytes, profile, inSession) {
  const limit = profile?.limits[inSession ? "work_bytes" : "files_bytes"] ?? bytes;
  if (bytes <= limit) return "";
  const place = inSession ? "a session" : "a single run";
  return `${size(bytes - limit)} over the ${size(limit)} that ${place} takes in the ${profile?.name} profile`;
}

/**
 * @param {string} name
 * @param {Attachment[]} files
 */
function freeName(name, files) {
  let free = name;
  for (let n = 2; files.some((file) => file.name === free); n++) free = name.replace(/(\.\w+(\.gz)?)?$/, `-${n}$&`);
  return free;
}
