// Joins the parts of the page.

import { Api } from "./api.js";
import { AskPane } from "./ask-pane.js";
import { History } from "./history.js";
import { announce, el, fill, find } from "./lib/dom.js";
import { onFiles } from "./lib/drop.js";
import { icon } from "./lib/icons.js";
import { recall } from "./lib/store.js";
import { RunPane } from "./run-pane.js";
import { Runner } from "./runner.js";
import { SignIn } from "./sign-in.js";
import { State } from "./state.js";
import { verdictOf } from "./view/verdict.js";

/** @import { Entry, Info, Problem } from "./types.js" */

/** In milliseconds: how often an open session is checked, and how long signing out waits for them to close. */
const wait = { check: 30_000, close: 2000 };

const state = new State();
await state.load();

class Page {
  #api = new Api(recall("key"));
  #runner = new Runner(this.#api, state, {
    started: () => fill(find("#banner", HTMLElement)), // the server is back
    ended: (problem) => this.#ended(problem),
  });
  #history = new History(state, (entry) => this.#open(entry));
  #signIn = new SignIn(
    this.#api,
    (info) => this.#connected(info),
    () => this.#forget(),
  );
  /** @type {{ask: AskPane, run: RunPane}} */
  #panes = {
    ask: new AskPane(state, this.#runner, (run, code) => {
      this.#show("run");
      this.#panes.run.edit(run, code);
    }),
    run: new RunPane(state, this.#runner),
  };
  #shownInfo = "";
  #announced = "";
  #frame = 0;

  start() {
    for (const node of document.querySelectorAll("[data-icon]"))
      node.prepend(icon(node.getAttribute("data-icon") ?? ""));
    find("#ask-tab", HTMLElement).addEventListener("click", () => this.#show("ask"));
    find("#run-tab", HTMLElement).addEventListener("click", () => this.#show("run"));
    find(".tabs", HTMLElement).addEventListener("keydown", ({ key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      this.#show(state.data.mode === "ask" ? "run" : "ask");
      find(`#${state.data.mode}-tab`, HTMLElement).focus();
    });
    find("#to-run", HTMLElement).addEventListener("click", () => this.#show("run").focus());
    find("#new-task", HTMLElement).addEventListener("click", () => {
      state.data.open.ask = undefined;
      this.#runner.sessions.closeIdle("It was closed when you began a new task.");
      this.#show("ask").focus();
    });
    onFiles((files) => document.body.classList.contains("locked") || this.#pane.inputs.attach(files));
    document.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
      if (event.isComposing || document.body.classList.contains("locked")) return;
      event.preventDefault();
      this.#pane.submit();
    });
    document.addEventListener("visibilitychange", () => this.#checkSession());
    setInterval(() => this.#checkSession(), wait.check);
    state.onChange = () => {
      this.#frame ||= requestAnimationFrame(() => this.#paint());
    };
    this.#paint();
    this.#signIn.start();
    this.#checkSession();
  }

  get #pane() {
    return this.#panes[state.data.mode];
  }

  /** @param {Info} info */
  #connected(info) {
    const first = !this.#shownInfo;
    fill(find("#banner", HTMLElement));
    if (state.shown("ask")?.sessions.at(-1)?.unheard) this.#checkSession();
    if (JSON.stringify(info) === this.#shownInfo) return;
    this.#shownInfo = JSON.stringify(info);
    this.#panes.ask.showInfo(info);
    this.#panes.run.showInfo(info);
    const facts = { Model: info.model ?? "none", Runtime: info.runtime, Version: info.version };
    const terms = Object.entries(facts).flatMap(([name, value]) => [
      el("dt", {}, name),
      el("dd", { class: "clipped", title: value }, value),
    ]);
    fill(find("#about", HTMLElement), ...terms);
    if (first && !info.model && !state.shown("ask")) state.data.mode = "run";
    this.#paint();
    if (!first) return;
    const idle = document.activeElement === document.body || document.activeElement?.id === "key";
    if (idle && !matchMedia("(pointer: coarse)").matches) this.#pane.focus(); // on a phone it raises the keyboard
  }

  /** @param {Problem | undefined} problem */
  #ended(problem) {
    if (problem?.code === "unauthorized") return this.#signIn.refused();
    if (problem) this.#checkSession();
    // The server may have come back, or changed its profiles. If it has not, the run says so.
    this.#api.info().then(
      (info) => this.#connected(info),
      () => {},
    );
  }

  async #forget() {
    const closed = Promise.race([this.#runner.leave(), new Promise((resolve) => setTimeout(resolve, wait.close))]);
    await Promise.all([state.forget(), closed]);
  }

  #checkSession() {
    if (!document.hidden) this.#runner.sessions.check(state.shown("ask"));
  }

  /** @param {Entry["mode"]} mode */
  #show(mode) {
    state.data.mode = mode;
    state.changed();
    find("#side", HTMLElement).togglePopover(false);
    this.#paint();
    return this.#pane;
  }

  /** @param {Entry} entry */
  #open(entry) {
    state.data.open[entry.mode] = entry.id;
    this.#show(entry.mode);
    this.#checkSession();
  }

  #paint() {
    this.#frame = 0;
    const { mode } = state.data;
    for (const [name, pane] of Object.entries(this.#panes)) {
      const tab = find(`#${name}-tab`, HTMLElement);
      pane.node.hidden = name !== mode;
      tab.setAttribute("aria-selected", String(name === mode));
      tab.tabIndex = name === mode ? 0 : -1;
    }
    find("#unsaved", HTMLElement).hidden = !state.unsaved;
    this.#pane.update();
    const entry = state.shown(mode);
    this.#history.paint(entry);
    const title = entry ? verdictOf(entry.runs[entry.runs.length - 1]).title : "";
    if (title !== this.#announced) announce(title);
    this.#announced = title;
  }
}

new Page().start();
