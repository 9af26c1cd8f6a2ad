// Keeps one value for each tab in IndexedDB, which has room for large files.
//
// Session storage holds the tab's id, so the value lasts over a reload and no other tab reads it. A browser does
// not say when a tab has closed for good, so what closed tabs left is removed later, by another tab.

import { newID, recall, remember } from "./store.js";

/** How long to wait for the database to open, and for open tabs to say who they are, in milliseconds. */
const wait = { open: 10_000, tabs: 400 };

export class TabDatabase {
  #id = recall("tab");
  /** @type {IDBDatabase | undefined} */
  #db;
  #channel = new BroadcastChannel("brz.tabs");
  /** @type {WeakMap<object, string>} */
  #partIDs = new WeakMap();
  /** @type {Set<string>} the parts that are known to be stored */
  #stored = new Set();

  /** @param {string[]} largeFields properties whose values never change. Like blobs, they are written only once. */
  constructor(largeFields) {
    this.largeFields = largeFields;
    this.#channel.addEventListener("message", ({ data }) => {
      if (data === "who" && this.#id) this.#channel.postMessage(this.#id);
    });
  }

  /** @returns {Promise<{value: any, copied: boolean}>} copied says that the value is that of another open tab */
  async load() {
    this.#db = await open();
    if (!this.#id) return { value: undefined, copied: false };
    const transaction = this.#db.transaction(["tabs", "parts"]);
    const record = transaction.objectStore("tabs").get(this.#id);
    const parts = transaction.objectStore("parts").getAll(partsOf(this.#id));
    await finished(transaction);
    const byID = new Map(parts.result.map(({ id, value }) => [id, value]));
    for (const [id, value] of byID) this.#partIDs.set(value, id);

    // A duplicated tab starts with a copy of the session storage, in which the page was never left.
    const copied = recall("in-use") !== "" && (await this.#openTabs()).has(this.#id);
    if (copied) this.#id = "";
    else this.#stored = new Set(byID.keys());
    remember("tab", this.#id);
    remember("in-use", this.#id);
    return { value: unpack(record.result?.tree, byID), copied };
  }

  /**
   * Replaces the stored value, wholly or not at all. The writing begins before this returns.
   * @param {object} value
   */
  async save(value) {
    if (!this.#db) throw new Error("the browser's storage did not open");
    if (!this.#id) {
      this.#id = newID();
      remember("tab", this.#id);
      remember("in-use", this.#id);
    }
    /** @type {Map<string, object>} */
    const parts = new Map();
    const tree = this.#pack(value, "", parts);
    const transaction = this.#db.transaction(["tabs", "parts"], "readwrite");
    const store = transaction.objectStore("parts");
    for (const [id, value] of parts) if (!this.#stored.has(id)) store.put({ id, value }, [this.#id, id]);
    for (const id of this.#stored) if (!parts.has(id)) store.delete([this.#id, id]);
    this.#stored = new Set([...this.#stored].filter((id) => parts.has(id)));
    transaction.objectStore("tabs").put({ id: this.#id, saved: Date.now(), tree }, this.#id);
    transaction.commit();
    await finished(transaction);
    this.#stored = new Set(parts.keys());
  }

  /** Notes that the page is being left, so that the next one in this tab does not take itself for a copy. */
  leave() {
    remember("in-use", "");
    this.#channel.close();
    this.#db?.close();
  }

  /** Removes this tab's value, and those of all closed tabs. */
  async clear() {
    await this.#remove([this.#id]);
    await this.sweep(0);
  }

  /** @param {number} age removes what closed tabs last saved more than so many milliseconds ago */
  async sweep(age) {
    if (!this.#db) return;
    const transaction = this.#db.transaction("tabs");
    const records = transaction.objectStore("tabs").getAll();
    await finished(transaction);
    const old = records.result.filter(({ id, saved }) => id !== this.#id && saved <= Date.now() - age);
    if (old.length === 0) return;
    const open = await this.#openTabs();
    await this.#remove(old.map(({ id }) => id).filter((id) => !open.has(id)));
  }

  /** @param {string[]} tabs */
  async #remove(tabs) {
    if (!this.#db) return;
    const transaction = this.#db.transaction(["tabs", "parts"], "readwrite");
    for (const id of tabs) {
      transaction.objectStore("tabs").delete(id);
      transaction.objectStore("parts").delete(partsOf(id));
    }
    transaction.commit();
    await finished(transaction);
    this.#channel.postMessage({ removed: tabs });
  }

  /**
   * Hears that another tab took this one for closed, as it may a frozen one, and removed its value.
   * @param {() => void} saveAgain
   */
  onRemoved(saveAgain) {
    this.#channel.addEventListener("message", ({ data }) => {
      if (!this.#id || !data.removed?.includes(this.#id)) return;
      this.#stored = new Set();
      saveAgain();
    });
  }

  async #openTabs() {
    const answers = new Set();
    const hear = (/** @type {MessageEvent} */ { data }) => answers.add(data);
    this.#channel.addEventListener("message", hear);
    this.#channel.postMessage("who");
    await new Promise((resolve) => setTimeout(resolve, wait.tabs));
    this.#channel.removeEventListener("message", hear);
    return answers;
  }

  /**
   * Copies a value, with a reference in place of each large part.
   * @param {any} value
   * @param {string} field its name in the object that holds it
   * @param {Map<string, object>} parts gets those parts
   * @returns {any}
   */
  #pack(value, field, parts) {
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Blob || this.largeFields.includes(field)) {
      const id = this.#partIDs.get(value) ?? newID();
      this.#partIDs.set(value, id);
      parts.set(id, value);
      return { $part: id };
    }
    if (Array.isArray(value)) return value.map((item) => this.#pack(item, "", parts));
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, this.#pack(item, name, parts)]));
  }
}

/**
 * @param {any} tree
 * @param {Map<string, object>} parts
 * @returns {any}
 */
function unpack(tree, parts) {
  if (typeof tree !== "object" || tree === null) return tree;
  if (tree.$part && !parts.has(tree.$part)) throw new Error("a part of what was stored is missing");
  if (tree.$part) return parts.get(tree.$part);
  if (Array.isArray(tree)) return tree.map((item) => unpack(item, parts));
  return Object.fromEntries(Object.entries(tree).map(([name, item]) => [name, unpack(item, parts)]));
}

/**
 * The keys of a tab's parts. An array sorts after every string.
 * @param {string} tab
 */
const partsOf = (tab) => IDBKeyRange.bound([tab], [tab, []]);

/** @returns {Promise<IDBDatabase>} */
function open() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("brz", 1);
    request.onupgradeneeded = () => {
      for (const name of ["tabs", "parts"]) request.result.createObjectStore(name);
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
    setTimeout(() => reject(new Error("the browser's storage did not open")), wait.open);
  });
}

/** @param {IDBTransaction} transaction */
function finished(transaction) {
  return new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
}
