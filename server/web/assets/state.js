// The one home of all that the tab knows: its drafts, threads, files and results.
// Views read and change `data`, and then call `changed`. They keep no copy of any of it.

import { TabDatabase } from "./lib/database.js";
import { forgetAll, newID } from "./lib/store.js";
import { forgetReleased, readReleased } from "./upgrade.js";

/** @import { Data, Draft, Entry } from "./types.js" */

/** How long a closed tab's data stays, for "Reopen closed tab" and for a tab that the browser has put to sleep. */
const keptFor = 3 * 24 * 3600_000;
/** While output streams in, it is stored at most this often, in milliseconds. */
const streamingPause = 1000;

/** @returns {Draft} */
export const newDraft = () => ({ text: "", files: [], profile: "" });

export class State {
  /** @type {Data} */
  data = { mode: "ask", review: false, oneShot: false, task: newDraft(), editor: newDraft(), open: {}, entries: [] };
  /** Whether the last try to store the data failed. */
  unsaved = false;
  onChange = () => {};
  #database = new TabDatabase(["result", "history"]);
  #saving = Promise.resolve();
  #queued = false;
  #timer = 0;
  #dirty = false;
  #closed = false;
  #holds = 0;

  async load() {
    const { value, copied } = await this.#database.load().catch(() => {
      this.unsaved = true;
      return { value: undefined, copied: false };
    });
    const released = value ? undefined : readReleased();
    Object.assign(this.data, value ?? released);
    for (const entry of this.data.entries) {
      entry.activity = undefined;
      for (const run of entry.runs) if (run.state === "working") run.state = "stopped";
      for (const session of copied ? entry.sessions : []) {
        session.end ??= { why: "It stays with the tab that this one is a copy of.", fate: "elsewhere" };
      }
    }
    if (copied || released) this.changed().then(() => this.unsaved || forgetReleased());
    this.#database.onRemoved(() => this.changed());
    this.#database.sweep(keptFor).catch(() => {}); // the next page tries again
    addEventListener("beforeunload", (event) => {
      const { entries, task, editor } = this.data;
      const hasWork = entries.length > 0 || [task, editor].some(({ text, files }) => text || files.length > 0);
      const atRisk = this.#holds > 0 || (this.unsaved && hasWork);
      if (atRisk && !this.#closed) event.preventDefault();
    });
    addEventListener("pagehide", () => {
      if (this.#dirty) this.#save();
      this.#closed = true;
      this.#database.leave();
    });
  }

  /** Shows and stores the data. The promise ends when it is stored, or has failed to be. */
  changed() {
    this.#dirty = true;
    this.onChange();
    if (!this.#queued) {
      this.#queued = true;
      this.#saving = this.#saving.then(() => this.#save());
    }
    return this.#saving;
  }

  /** The same for changes that come many times a second. */
  streamed() {
    this.#dirty = true;
    this.onChange();
    this.#timer ||= setTimeout(() => {
      this.#timer = 0;
      this.changed();
    }, streamingPause);
  }

  /**
   * Has the browser ask before the page is left, until slow work and the storing of its outcome have ended.
   * @param {Promise<void>} work
   */
  async hold(work) {
    this.#holds++;
    try {
      await work;
      await this.changed();
    } finally {
      this.#holds--;
    }
  }

  /** Removes all that was stored, and stores nothing more. */
  async forget() {
    this.#closed = true;
    forgetAll();
    await this.#database.clear().catch(() => {}); // without the tab's id nothing reads it, and a later sweep removes it
  }

  /**
   * The entry that a pane shows.
   * @param {Entry["mode"]} mode
   */
  shown(mode) {
    return this.data.entries.find(({ id }) => id === this.data.open[mode]);
  }

  /** @param {Entry["mode"]} mode */
  add(mode) {
    /** @type {Entry} */
    const entry = { id: newID(), mode, at: Date.now(), runs: [], sessions: [], draft: newDraft() };
    this.data.entries.unshift(entry);
    return entry;
  }

  async #save() {
    this.#queued = this.#dirty = false;
    if (this.#closed) return;
    const failed = await this.#database.save(this.data).then(
      () => false,
      () => true,
    );
    if (failed === this.unsaved) return;
    this.unsaved = failed;
    this.onChange();
  }
}
