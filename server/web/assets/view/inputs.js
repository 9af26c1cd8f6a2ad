// What a run is given besides its code: attached files and the profile.

import { button } from "../lib/buttons.js";
import { read, sizeOf } from "../lib/bytes.js";
import { announce, el, fill, find } from "../lib/dom.js";
import { duration, size, unmasked } from "../lib/format.js";
import { icon } from "../lib/icons.js";

/** @import { Body, Profile, WireFile } from "../types.js" */

const tables = /\.([ct]sv(\.gz)?|xls[xmb]?|ods|parquet|pdf)$/i; // brz ask has the same rule
const mostFiles = 1000;

export class Inputs {
  /** @type {WireFile[]} */
  #files = [];
  /** @type {Profile[]} */
  #profiles = [];
  #wanted = "";
  #reading = Promise.resolve();
  #select = el("select", { "aria-label": "Profile", hidden: "" });
  #list = el("ul", { "aria-label": "Attached files" });
  #problem = el("p", { role: "alert" });
  #chooser = el("input", { type: "file", multiple: "", hidden: "" });
  #attach = button("clip", "Attach", () => this.#chooser.click(), { "aria-label": "Attach files" });

  /** @param {HTMLFormElement} form */
  constructor(form) {
    find(".attached", HTMLElement, form).append(this.#list, this.#problem);
    find(".controls", HTMLElement, form).prepend(this.#chooser, this.#attach, this.#select);
    this.#select.addEventListener("change", () => this.choose(this.#select.value));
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
    this.choose(this.#wanted);
  }

  /**
   * Selects a profile, or the default one if that is not on offer.
   * @param {string} name
   */
  choose(name) {
    this.#wanted = name;
    this.#select.value = this.#profile?.name ?? "";
    this.#select.title = `Profile. Packages: ${this.#profile?.packages?.join(", ") || "the standard library"}`;
  }

  /** @returns {Profile | undefined} */
  get #profile() {
    return this.#profiles.find(({ name }) => name === this.#wanted) ?? this.#profiles[0];
  }

  /** @param {Body} body an earlier request, whose files and profile to take */
  restore(body) {
    this.#files = body.files ?? [];
    this.#problem.textContent = "";
    this.choose(body.profile ?? "");
    this.#paint();
  }

  /**
   * The fields for a request, once every attached file has been read.
   * @returns {Promise<Body>}
   */
  async fields() {
    await this.#reading;
    return { profile: this.#profile?.name, files: this.#files.length ? this.#files : undefined };
  }

  /** @param {(File | WireFile)[]} files from the disk, or from an earlier run */
  attach(files) {
    this.#reading = this.#reading.then(async () => {
      const problems = [];
      for (const file of files) problems.push(await this.#add(file));
      this.#problem.textContent = unmasked(problems.filter(Boolean).slice(0, 3).join(" "));
      this.#paint();
    });
  }

  /**
   * @param {File | WireFile} file
   * @returns {Promise<string>} why it was refused, if it was
   */
  async #add(file) {
    const { name } = file;
    const data = tables.test(name) ? this.#profiles.find((profile) => profile.name === "data") : undefined;
    const switching = data && !this.#profile?.packages?.includes("pandas");
    const profile = switching ? data : this.#profile;
    const others = () => this.#files.filter((other) => other.name !== name);
    const total = others().reduce((sum, other) => sum + sizeOf(other), file instanceof File ? file.size : sizeOf(file));
    if (others().length >= mostFiles) return `${name} was not attached: a run takes ${mostFiles} files at most.`;
    if (profile && total > profile.limits.files_bytes) {
      const limit = size(profile.limits.files_bytes);
      return `${name} was not attached: that makes ${size(total)} of files, and the ${profile.name} profile takes ${limit}.`;
    }
    try {
      const { content, encoding } = file instanceof File ? await read(file) : file;
      this.#files = [...others(), { name, content, encoding }];
    } catch {
      return `${name} could not be read. If it is a folder, attach the files inside it.`;
    }
    if (switching) this.choose("data");
    announce(`Attached ${name}${switching ? ", and selected the data profile" : ""}`);
    return "";
  }

  #paint() {
    const chips = this.#files.map((file) => {
      const name = unmasked(file.name);
      const remove = () => {
        this.#files = this.#files.filter((other) => other !== file);
        this.#problem.textContent = "";
        this.#paint();
        this.#attach.focus();
      };
      return el(
        "li",
        {},
        icon(tables.test(name) ? "table" : "file"),
        el("span", { class: "name clipped", title: name }, name),
        el("small", {}, size(sizeOf(file))),
        button("close", "", remove, { "aria-label": `Remove ${name}` }),
      );
    });
    fill(this.#list, ...chips);
  }
}
