// Finds the key, in the printed link's fragment or in the sign-in box, and checks it.
// All that the tab holds belongs to the last key that was accepted, and goes when another one is.

import { Api, problemOf } from "./api.js";
import { fill, find } from "./lib/dom.js";
import { recall, remember } from "./lib/store.js";
import { notice, titleOf } from "./view/notice.js";

/** @import { Info } from "./types.js" */

const refusal = "That key was not accepted. If the server was restarted, it may have printed a new link.";

export class SignIn {
  #dialog = find("#sign-in", HTMLDialogElement);
  #box = find("#key", HTMLInputElement);
  #banner = find("#banner", HTMLElement);
  #latest = 0;

  /**
   * @param {Api} api has the accepted key, or none
   * @param {(info: Info) => void} connected
   * @param {() => Promise<void>} forget empties the tab
   */
  constructor(api, connected, forget) {
    this.api = api;
    this.connected = connected;
    this.forget = forget;
    this.#dialog.addEventListener("cancel", (event) => event.preventDefault());
    this.#dialog.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#connect(keyIn(this.#box.value) ?? this.#box.value.trim());
    });
    for (const button of document.querySelectorAll(".sign-out"))
      button.addEventListener("click", () => this.#startOver(""));
    addEventListener("hashchange", () => this.start());
    // The back/forward cache keeps a page whole, with a key and data that may since have been removed.
    addEventListener("pagehide", () => lock(true));
    addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  }

  start() {
    const linked = keyIn(location.hash);
    if (linked !== undefined) history.replaceState(null, "", location.pathname);
    const key = linked || this.api.key;
    if (key && key === this.api.key && !recall("refused")) lock(false);
    this.#connect(key);
  }

  /** Opens the box, because the server no longer takes the key. */
  refused() {
    remember("refused", "yes");
    this.#ask(refusal);
  }

  /** @param {string} key */
  async #connect(key) {
    const turn = ++this.#latest;
    const answer = await new Api(key).info().catch(problemOf);
    if (turn !== this.#latest) return;
    fill(this.#banner);
    const known = key !== "" && key === this.api.key;
    if (!("code" in answer)) return known || !this.api.key ? this.#enter(key, answer) : this.#startOver(key);
    if (answer.code === "unauthorized") return known ? this.refused() : this.#ask(key && refusal);
    if (known && !recall("refused") && !this.#dialog.open) {
      return fill(
        this.#banner,
        notice(answer, () => this.#connect(key)),
      );
    }
    this.#box.value = key;
    const silent = answer.code === "unreachable" || answer.code === "frozen";
    this.#ask(
      titleOf(answer) + (silent ? ", so the key could not be checked. Try again in a moment." : `: ${answer.message}`),
    );
  }

  /**
   * @param {string} key
   * @param {Info} info
   */
  #enter(key, info) {
    this.api.key = key;
    remember("key", key);
    remember("refused", "");
    this.#box.value = "";
    this.#dialog.close();
    lock(false);
    this.connected(info);
  }

  /** @param {string} key the next one, if there is one */
  async #startOver(key) {
    this.#latest++;
    lock(true);
    await this.forget();
    remember("key", key);
    location.reload();
  }

  /** @param {string} problem */
  #ask(problem) {
    lock(true);
    find("#key-problem", HTMLElement).textContent = problem;
    find("#held", HTMLElement).hidden = !this.api.key;
    this.#box.setAttribute("aria-invalid", String(problem === refusal));
    if (!this.#dialog.open) this.#dialog.showModal();
    this.#box.select();
  }
}

/** @param {boolean} locked whether all but the sign-in box is hidden */
function lock(locked) {
  document.body.classList.toggle("locked", locked);
}

/** @param {string} link a whole one, or its fragment */
function keyIn(link) {
  const key = /#key=(\S*)/.exec(link)?.[1];
  try {
    return key && decodeURIComponent(key);
  } catch {
    return key; // it was not escaped
  }
}
