// Joins the parts of the page.

import { Api } from "./api.js";
import { AskPane } from "./ask-pane.js";
import { History } from "./history.js";
import { announce, el, fill, find } from "./lib/dom.js";
import { onFiles } from "./lib/drop.js";
import { icon } from "./lib/icons.js";
import { RunPane } from "./run-pane.js";
import { Runner } from "./runner.js";
import { SignIn } from "./sign-in.js";
import { verdictOf } from "./view/verdict.js";

/** @import { Entry, Info, Run } from "./types.js" */

class Page {
  #api = new Api();
  #runner = new Runner(this.#api, (run) => this.#changed(run));
  #history = new History((entry) => this.#open(entry));
  #signIn = new SignIn(this.#api, (info) => this.#connected(info));
  #side = find("#side", HTMLElement);
  /** @type {{ask: AskPane, run: RunPane}} */
  #panes = {
    ask: new AskPane(this.#runner, this.#history, (run, code) => {
      this.#show("run");
      this.#panes.run.edit(run, code);
    }),
    run: new RunPane(this.#runner, this.#history),
  };
  /** @type {Entry["mode"]} */
  #mode = "ask";
  /** @type {Info | undefined} */
  #shownInfo;
  #frame = 0;

  start() {
    for (const node of document.querySelectorAll("[data-icon]"))
      node.prepend(icon(node.getAttribute("data-icon") ?? ""));
    find("#ask-tab", HTMLElement).addEventListener("click", () => this.#show("ask"));
    find("#run-tab", HTMLElement).addEventListener("click", () => this.#show("run"));
    find(".tabs", HTMLElement).addEventListener("keydown", ({ key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      this.#show(this.#mode === "ask" ? "run" : "ask");
      find(`#${this.#mode}-tab`, HTMLElement).focus();
    });
    find("#to-run", HTMLElement).addEventListener("click", () => this.#show("run").focus());
    find("#new-task", HTMLElement).addEventListener("click", () => {
      this.#panes.ask.open(undefined);
      this.#show("ask").focus();
    });
    onFiles((files) => this.#panes[this.#mode].inputs.attach(files));
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) this.#history.save(); // as it is before a reload
    });
    this.#paint();
    this.#signIn.start();
  }

  /** @param {Info} info */
  #connected(info) {
    const first = !this.#shownInfo;
    this.#shownInfo = info;
    fill(find("#banner", HTMLElement));
    this.#panes.ask.showInfo(info);
    this.#panes.run.showInfo(info);
    const facts = { Model: info.model ?? "none", Runtime: info.runtime, Version: info.version };
    const terms = Object.entries(facts).flatMap(([name, value]) => [
      el("dt", {}, name),
      el("dd", { class: "clipped", title: value }, value),
    ]);
    fill(find("#about", HTMLElement), ...terms);
    if (!first || this.#panes[this.#mode].entry) return;
    if (!info.model) this.#show("run");
    if (!matchMedia("(pointer: coarse)").matches) this.#panes[this.#mode].focus(); // on a phone it raises the keyboard
  }

  /** @param {Entry["mode"]} mode */
  #show(mode) {
    this.#mode = mode;
    for (const [name, pane] of Object.entries(this.#panes)) {
      const tab = find(`#${name}-tab`, HTMLElement);
      pane.node.hidden = name !== mode;
      tab.setAttribute("aria-selected", String(name === mode));
      tab.tabIndex = name === mode ? 0 : -1;
    }
    this.#side.togglePopover(false);
    this.#paint();
    return this.#panes[mode];
  }

  /** @param {Entry} entry */
  #open(entry) {
    this.#panes[entry.mode].open(entry);
    this.#show(entry.mode);
  }

  /** @param {Run} run */
  #changed(run) {
    announce(verdictOf(run).title);
    this.#frame ||= requestAnimationFrame(() => this.#paint());
    if (this.#api.info && this.#api.info !== this.#shownInfo) this.#connected(this.#api.info); // the server is back
    if (run.problem?.code === "unauthorized") this.#signIn.ask();
  }

  #paint() {
    this.#frame = 0;
    const pane = this.#panes[this.#mode];
    pane.update();
    this.#history.paint(pane.entry);
  }
}

new Page().start();
