// What stands under a thread: the state of its session, and its download as a notebook.

import { button } from "../lib/buttons.js";
import { save } from "../lib/bytes.js";
import { el, Slot } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toNotebook } from "../lib/notebook.js";
import { stepsToReplay } from "../sessions.js";
import { Activity } from "./activity.js";
import { notice } from "./notice.js";
import { badge } from "./receipt.js";

/** @import { Runner } from "../runner.js" */
/** @import { Entry, Session } from "../types.js" */

export class ThreadFoot {
  #activity = new Activity();
  #problem = new Slot();
  #offer = new Slot();
  #line = new Slot();
  node = el(
    "footer",
    { id: "thread-foot" },
    this.#activity.node,
    this.#problem.node,
    this.#offer.node,
    this.#line.node,
  );

  /** @param {Runner} runner */
  constructor(runner) {
    this.runner = runner;
  }

  /** @param {Entry | undefined} entry */
  update(entry) {
    const session = entry?.sessions.at(-1);
    const busy = this.runner.isBusy(entry);
    const replaying = busy && !entry?.runs.some(({ state }) => state === "working");
    this.#activity.show(replaying ? entry?.activity : undefined);
    this.#problem.show(entry?.problem, () => entry?.problem && notice(entry.problem));
    const key = JSON.stringify([entry?.id, entry?.runs.length, busy, session?.id, session?.end]);
    this.#offer.show(key, () => entry && session && !busy && this.#offerOf(entry, session));
    this.#line.show(key, () => entry && !busy && this.#lineOf(entry, session));
  }

  /**
   * @param {Entry} entry
   * @param {Session} session
   */
  #offerOf(entry, { end, differences }) {
    const steps = stepsToReplay(entry).length;
    /** @type {(title: string, ...more: Node[]) => HTMLElement} */
    const words = (title, ...more) => el("div", {}, el("strong", {}, title), ...more);
    const sign = badge({ tone: "warn", symbol: "alert" });
    if (!end && differences?.length) {
      const list = el("ul", {}, ...differences.map((text) => el("li", {}, text)));
      return el(
        "div",
        { class: "notice warn", role: "status" },
        sign,
        words("Some steps ended differently this time", list),
      );
    }
    if (!end || steps === 0) return null;
    const loss = `${end.why} The variables and files from ${count(steps, "step")} are gone. Your attached files and all that is shown here are kept.`;
    return el(
      "div",
      { class: "notice warn expired", role: "status" },
      sign,
      words("This thread's session has ended", el("p", {}, loss)),
      button("again", "Run the steps again", () => this.runner.replay(entry), { class: "retry" }),
    );
  }

  /**
   * @param {Entry} entry
   * @param {Session | undefined} session
   */
  #lineOf(entry, session) {
    const open = session && !session.end;
    const replayed = session?.differences && !entry.runs.some((run) => run.session === session.id);
    const lost =
      !replayed && entry.runs.findLast((run) => run.session === session?.id)?.attempts.at(-1)?.result?.state_lost;
    const alive = lost
      ? "The session is still open, but has lost its variables."
      : "The container is still alive, for your next question.";
    const words = (replayed ? "The steps were run again. " : "") + alive;
    return el(
      "div",
      { class: "session" },
      open && el("p", {}, el("span", { class: "dot good" }), words),
      open && button("stop", "End session", () => this.runner.sessions.close(entry, "You ended it.")),
      entry.runs.some((run) => run.attempts.some(({ result }) => result)) &&
        button("download", "Download notebook", () => downloadNotebook(entry)),
    );
  }
}

/** @param {Entry} entry */
async function downloadNotebook({ runs }) {
  const turns = runs.map(({ route, prompt, answer, attempts }) => {
    const steps = attempts.flatMap(({ code, result }) => (result ? { code, result } : []));
    // A repair replaces the attempts before it, where a step builds on them.
    return { question: prompt ?? "", answer: answer ?? "", steps: route === "steps" ? steps : steps.slice(-1) };
  });
  const used = runs.filter((_, i) => turns[i].steps.length > 0).flatMap(({ input }) => input.files);
  const files = [...new Map(used.map(({ name, blob }) => [name, { name, blob }])).values()];
  const words = turns[0].question.toLowerCase().match(/[\p{L}\p{N}]{1,20}/gu) ?? ["thread"];
  save(`${words.slice(0, 6).join("-")}.ipynb`, new Blob([await toNotebook({ turns, files })]));
}
