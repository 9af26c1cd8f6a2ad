// The Ask half: a thread of tasks, and the box for the next one.

import { onPress, relabel } from "./lib/buttons.js";
import { fill, find } from "./lib/dom.js";
import { keepDraft } from "./lib/store.js";
import { lastAttempt, newRun } from "./runner.js";
import { Card } from "./view/card.js";
import { examples } from "./view/examples.js";
import { Inputs } from "./view/inputs.js";

/** @import { History } from "./history.js" */
/** @import { Runner } from "./runner.js" */
/** @import { Entry, Info, Run } from "./types.js" */
/** @import { Actions } from "./view/card.js" */

/** How often a task is tried, and how much of the thread goes back to the model with a follow-up. */
const most = { attempts: 3, turns: 10, output: 4000 };

export class AskPane {
  node = find("#ask", HTMLElement);
  #form = find("#ask-form", HTMLFormElement);
  #task = find("#task", HTMLTextAreaElement);
  #go = find("#ask-go", HTMLButtonElement);
  #thread = find("#thread", HTMLElement);
  inputs = new Inputs(this.#form);
  /** @type {Entry | undefined} */
  entry;
  /** @type {Card[]} */
  #cards = [];
  #following = false;

  /**
   * @param {Runner} runner
   * @param {History} history
   * @param {Actions["edit"]} edit
   */
  constructor(runner, history, edit) {
    this.runner = runner;
    this.history = history;
    /** @type {Actions} */
    this.actions = {
      edit,
      retry: (run) => this.#start(run),
      approve: (run) => this.#approve(run),
      use: (file) => {
        this.inputs.attach([file]);
        this.focus();
      },
    };
    keepDraft(this.#task);
    this.#task.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#submit();
    });
    onPress(this.#go, () => (this.#working ? runner.stop(this.#working) : this.#submit()));
    this.#followOutput();
    this.open(undefined);
  }

  /** @param {Info} info */
  showInfo({ model, profiles }) {
    this.inputs.setProfiles(profiles);
    this.node.classList.toggle("modelless", !model);
    find("#no-model", HTMLElement).hidden = Boolean(model);
    const choices = examples(profiles, (task, profile) => {
      this.#type(task);
      if (profile) this.inputs.choose(profile);
      this.focus();
    });
    fill(find("#examples", HTMLElement), ...choices);
  }

  /** @param {Entry | undefined} entry a thread to go on with, or none to start one */
  open(entry) {
    if (entry !== this.entry) this.inputs.restore(entry?.runs.at(-1)?.body ?? {});
    this.entry = entry;
    this.#following = Boolean(entry);
    this.update();
  }

  focus() {
    this.#task.focus({ preventScroll: true });
  }

  update() {
    const runs = this.entry?.runs ?? [];
    for (const card of this.#cards) if (!runs.includes(card.run)) card.node.remove();
    this.#cards = runs.map((run) => this.#cards.find((card) => card.run === run) ?? new Card(run, this.actions));
    for (const card of this.#cards) {
      if (!card.node.isConnected) this.#thread.append(card.node);
      card.update();
    }
    this.node.classList.toggle("empty", runs.length === 0);
    this.#task.placeholder = runs.length ? "Ask a follow-up…" : "What should the program do?";
    relabel(this.#go, this.#working ? "stop" : "arrow", this.#working ? "Stop" : "Ask");
  }

  get #working() {
    return this.entry?.runs.find((run) => run.state === "working");
  }

  async #submit() {
    const fields = await this.inputs.fields();
    const prompt = this.#task.value.trim();
    if (!prompt || this.#working) return this.focus();
    this.entry ??= this.history.add("ask");
    const { runs } = this.entry;
    if (failedEmpty(runs.at(-1))) runs.pop(); // this takes its place
    const history = runs.filter((run) => run.state === "review" || run.attempts[0].result).map(turn);
    const route = find("#review", HTMLInputElement).checked ? "generate" : "ask";
    const run = newRun(route, { prompt, ...fields, history: history.length ? history.slice(-most.turns) : undefined });
    if (route === "ask") run.body.max_attempts = most.attempts;
    runs.push(run);
    await this.#start(run);
  }

  /** @param {Run} run */
  #approve(run) {
    if (this.#working) return;
    const { profile, files } = run.body;
    this.#start(Object.assign(run, { route: "execute", body: { code: lastAttempt(run).code, profile, files } }));
  }

  /** @param {Run} run */
  async #start(run) {
    if (this.#working && this.#working !== run) return;
    if (this.#task.value.trim() === run.prompt) this.#type("");
    this.#following = run === this.entry?.runs.at(-1);
    await this.runner.start(run);
    if (failedEmpty(run) && this.entry?.runs.includes(run) && this.#task.value === "") this.#type(run.prompt ?? "");
  }

  /** @param {string} text */
  #type(text) {
    this.#task.value = text;
    this.#task.dispatchEvent(new Event("input"));
  }

  /** Keeps the end of the thread in view as it grows, until the reader takes over. */
  #followOutput() {
    new ResizeObserver(() => {
      if (this.#following && !this.node.hidden) scrollTo(0, document.documentElement.scrollHeight);
    }).observe(this.node);
    let before = scrollY;
    addEventListener("scroll", () => {
      const atEnd = document.documentElement.scrollHeight - scrollY - innerHeight < 8;
      if (atEnd ? this.#working : scrollY < before) this.#following = atEnd;
      before = scrollY;
    });
    for (const type of ["pointerdown", "keydown"]) {
      this.#thread.addEventListener(type, () => {
        this.#following = false;
      });
    }
  }
}

/**
 * Whether a task failed with nothing to show, so that its words belong back in the box.
 * @param {Run | undefined} run
 */
function failedEmpty(run) {
  return run?.state === "failed" && run.route !== "execute" && !run.attempts[0].result;
}

/** @param {Run} run */
function turn(run) {
  const { code, stdout, stderr } = run.attempts.findLast(({ result }) => result) ?? lastAttempt(run);
  return { prompt: run.prompt ?? "", code, output: (stdout + stderr).slice(-most.output).toWellFormed() };
}
