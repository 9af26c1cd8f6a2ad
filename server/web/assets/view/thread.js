// A thread: its cards, what stands under them, and the scrolling that follows its work.

import { problemOf } from "../api.js";
import { save } from "../lib/bytes.js";
import { find } from "../lib/dom.js";
import { Card } from "./card.js";
import { ThreadFoot } from "./thread-foot.js";

/** @import { Runner } from "../runner.js" */
/** @import { Entry } from "../types.js" */
/** @import { Actions } from "./card.js" */

export class Thread {
  #list = find("#cards", HTMLElement);
  /** @type {Card[]} */
  #cards = [];
  /** @type {Entry | undefined} */
  #entry;
  #following = false;

  /**
   * @param {HTMLElement} pane
   * @param {Runner} runner
   * @param {Actions} actions
   */
  constructor(pane, runner, actions) {
    this.runner = runner;
    this.foot = new ThreadFoot(runner);
    this.#list.after(this.foot.node);
    /** @type {Actions} */
    this.actions = {
      ...actions,
      fetch: async (entry, run, name) => {
        entry.problem = undefined;
        try {
          save(name, await runner.sessions.file(entry, run, name));
        } catch (error) {
          entry.problem = problemOf(error);
          runner.sessions.check(entry);
        }
        runner.state.changed();
      },
      changed: () => runner.state.changed(),
    };

    new ResizeObserver(() => pane.hidden || this.#scroll()).observe(pane);
    let before = scrollY;
    addEventListener("scroll", () => {
      const atEnd = document.documentElement.scrollHeight - scrollY - innerHeight < 8;
      if (runner.isBusy(this.#entry) && (atEnd || scrollY < before)) this.#following = atEnd;
      before = scrollY;
    });
    for (const type of ["pointerdown", "keydown"]) this.#list.addEventListener(type, () => this.follow(false));
    for (const type of ["wheel", "touchmove", "pointerdown", "keydown"]) {
      addEventListener(type, () => runner.isBusy(this.#entry) || this.follow(false), { capture: true, passive: true });
    }
  }

  /** @param {boolean} following whether to keep the newest part in view, until the reader takes over */
  follow(following) {
    this.#following = following;
  }

  /**
   * @param {Entry | undefined} entry
   * @param {boolean} inSession whether the next task would be sent to one
   */
  update(entry, inSession) {
    if (entry !== this.#entry) this.#following = Boolean(entry);
    this.#entry = entry;
    for (const card of this.#cards) if (!entry?.runs.includes(card.run)) card.node.remove();
    this.#cards =
      entry?.runs.map((run) => this.#cards.find((card) => card.run === run) ?? new Card(entry, run, this.actions)) ??
      [];
    for (const card of this.#cards) {
      if (!card.node.isConnected) this.#list.append(card.node);
      card.update();
    }
    this.foot.update(entry, inSession);
  }

  /** Work is followed at its end, and an answer is read from its start. */
  #scroll() {
    const last = this.#cards.at(-1);
    if (!this.#following || !last) return;
    if (last.run.answer && !this.runner.isBusy(this.#entry)) last.node.scrollIntoView({ block: "start" });
    else scrollTo(0, document.documentElement.scrollHeight);
  }
}
