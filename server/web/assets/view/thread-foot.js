// What stands under a thread: the state of its session, and its download as a notebook.

import { button } from "../lib/buttons.js";
import { save } from "../lib/bytes.js";
import { el, Slot } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toNotebook } from "../lib/notebook.js";
import { mayHaveRun } from "../request.js";
import { lostSession, stepsIn } from "../sessions.js";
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

  /**
   * @param {Entry | undefined} entry
   * @param {boolean} inSession whether the next task would be sent to one
   */
  update(entry, inSession) {
    const session = entry?.sessions.at(-1);
    const busy = this.runner.isBusy(entry);
    const replaying = busy && !entry?.runs.some(({ state }) => state === "working");
    this.#activity.show(replaying ? entry?.activity : undefined);
    this.#problem.show(entry?.problem, () => entry?.problem && notice(entry.problem));
    const key = JSON.stringify([entry?.id, entry?.runs.length, busy, session?.id, session?.end]);
    this.#offer.show(key, () => entry && session && !busy && this.#offerOf(entry, session));
    const next = JSON.stringify([key, inSession, entry?.draft.profile, session?.unheard]);
    this.#line.show(next, () => entry && !busy && this.#lineOf(entry, session, inSession));
  }

  /**
   * @param {Entry} entry
   * @param {Session} session
   */
  #offerOf(entry, { end, differences }) {
    const lost = lostSession(entry);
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
    if (!lost?.end) return null;
    const steps = count(stepsIn(entry, lost).length, "step");
    const loss = `${lost.end.why} The variables and files from ${steps} are gone. Your attached files and all that is shown here are kept.`;
    return el(
      "div",
      { class: "notice warn expired", role: "status" },
      sign,
      words(end ? "This thread's session has ended" : "This thread's earlier session has ended", el("p", {}, loss)),
      button("again", "Run the steps again", () => this.runner.replay(entry), { class: "retry" }),
    );
  }

  /**
   * @param {Entry} entry
   * @param {Session | undefined} session
   * @param {boolean} inSession
   */
  #lineOf(entry, session, inSession) {
    const open = session && !session.end;
    const { tone, words, movable } = open ? standing(entry, session, inSession) : {};
    return el(
      "div",
      { class: "session" },
      open && el("p", {}, el("span", { class: `dot ${tone}` }), words),
      movable && button("again", "Run the steps again there", () => this.runner.replay(entry)),
      open && button("stop", "End session", () => this.runner.sessions.close(entry, "You ended it.")),
      entry.runs.some((run) => run.attempts.some(({ result }) => result)) &&
        button("download", "Download notebook", () => downloadNotebook(entry)),
    );
  }
}

/**
 * What an open session holds for the task that the box would send.
 * @param {Entry} entry
 * @param {Session} session
 * @param {boolean} inSession
 * @returns {{tone: string, words: string, movable?: boolean}} movable says that its steps can go to another profile
 */
function standing(entry, session, inSession) {
  const warn = (/** @type {string} */ words) => ({ tone: "warn", words });
  if (session.unheard) return warn("The server has not said whether the container is still alive.");
  if (!inSession) return warn("The container is still alive, but a one-shot task gets only the attached files.");
  const { profile } = entry.draft;
  if (profile !== session.profile) {
    const words = `Your next question gets a new container, in the ${profile} profile, without this one's variables and files.`;
    return { ...warn(words), movable: stepsIn(entry, session).length > 0 };
  }
  const last = entry.runs.findLast((run) => run.session === session.id);
  if (last?.attempts.at(-1)?.result?.state_lost) return warn("The session is still open, but has lost its variables.");
  const replayed = session.differences && !last ? "The steps were run again. " : "";
  return { tone: "good", words: `${replayed}The container is still alive, for your next question.` };
}

/** @param {Entry} entry */
async function downloadNotebook({ runs }) {
  const turns = runs.map(({ route, prompt, answer, warning, attempts, input }) => {
    const ran = attempts.filter(mayHaveRun);
    // A repair replaces the attempts before it, where a step builds on them.
    const steps = route === "steps" ? ran : ran.slice(-1);
    return { question: prompt ?? "", answer, warning, steps, files: steps.length > 0 ? input.files : [] };
  });
  const words = turns[0].question.toLowerCase().match(/[\p{L}\p{N}]{1,20}/gu) ?? ["thread"];
  save(`${words.slice(0, 6).join("-")}.ipynb`, new Blob([await toNotebook(turns)]));
}
