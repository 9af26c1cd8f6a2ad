// Builds elements. Strings always become text nodes, so nothing is ever parsed as HTML.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Child} children
 */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  fill(node, ...children);
  return node;
}

/**
 * @param {Element} node
 * @param {...Child} children
 */
export function fill(node, ...children) {
  node.replaceChildren(...children.filter((child) => child !== false && child !== null && child !== undefined));
}

/**
 * Finds a part of the page that must exist.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} root
 */
export function find(selector, type, root = document) {
  const node = root.querySelector(selector);
  if (!(node instanceof type)) throw new Error(`the page has no ${selector}`);
  return node;
}

/** A place whose content is rebuilt only when its key changes, so that focus and scrolling last. */
export class Slot {
  node = el("div", { class: "slot" });
  /** @type {unknown} */
  #key = Symbol("never shown");

  /**
   * @param {unknown} key
   * @param {() => Child} build
   */
  show(key, build) {
    if (key === this.#key) return;
    this.#key = key;
    fill(this.node, build());
  }
}

/**
 * Tells a screen reader what has just happened.
 * @param {string} text
 */
export function announce(text) {
  const announcer = find("#announcer", HTMLElement);
  if (announcer.textContent !== text) announcer.textContent = text;
}
