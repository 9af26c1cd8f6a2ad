// Finds the key, in the printed link's fragment or in the sign-in box, and checks it.

import { problemOf } from "./api.js";
import { fill, find } from "./lib/dom.js";
import { forgetAll, recall, remember } from "./lib/store.js";
import { notice } from "./view/notice.js";

/** @import { Api } from "./api.js" */
/** @import { Info } from "./types.js" */

export class SignIn {
  #dialog = find("#sign-in", HTMLDialogElement);
  #box = find("#key", HTMLInputElement);
  #banner = find("#banner", HTMLElement);

  /**
   * @param {Api} api
   * @param {(info: Info) => void} connected
   */
  constructor(api, connected) {
    this.api = api;
    this.connected = connected;
    this.#dialog.addEventListener("cancel", (event) => event.preventDefault());
    this.#dialog.addEventListener("submit", (event) => {
      event.preventDefault();
      this.connect(keyIn(this.#box.value) ?? this.#box.value.trim());
    });
    find("#sign-out", HTMLElement).addEventListener("click", () => {
      forgetAll();
      location.reload();
    });
    addEventListener("hashchange", () => this.start());
  }

  start() {
    const linked = keyIn(location.hash);
    if (linked !== undefined) history.replaceState(null, "", location.pathname);
    this.connect(linked ?? recall("key"));
  }

  /** @param {string} key */
  async connect(key) {
    this.api.key = key;
    remember("key", key);
    fill(this.#banner);
    try {
      await this.api.loadInfo();
    } catch (error) {
      const problem = problemOf(error);
      if (problem.code === "unauthorized") return this.ask();
      fill(
        this.#banner,
        notice(problem, () => this.connect(key)),
      );
    }
    this.#box.value = "";
    this.#dialog.close();
    if (this.api.info) this.connected(this.api.info);
  }

  /** Opens the box, saying so if a key was refused. */
  ask() {
    const refusal = "That key was not accepted. If the server was restarted, it may have printed a new link.";
    find("#key-problem", HTMLElement).textContent = this.api.key ? refusal : "";
    this.#box.setAttribute("aria-invalid", String(Boolean(this.api.key)));
    remember("key", "");
    if (!this.#dialog.open) this.#dialog.showModal();
    this.#box.select();
  }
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
