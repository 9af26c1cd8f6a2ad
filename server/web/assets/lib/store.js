// What the tab remembers over a reload. Storage may be full or forbidden; the page works without it.

let forgotten = false;

/** @param {string} name */
export function recall(name) {
  try {
    return sessionStorage.getItem(`brz.${name}`) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} name
 * @param {string} value
 */
export function remember(name, value) {
  try {
    sessionStorage.removeItem(`brz.${name}`);
    if (value && !forgotten) sessionStorage.setItem(`brz.${name}`, value);
  } catch {
    // It lasts until the next reload instead.
  }
}

/**
 * Keeps what is typed in a box.
 * @param {HTMLTextAreaElement} box
 */
export function keepDraft(box) {
  box.value = recall(box.id);
  box.addEventListener("input", () => remember(box.id, box.value));
}

/** Also keeps nothing from now on, since a run that is cut short would save its task. */
export function forgetAll() {
  forgotten = true;
  try {
    for (const name of Object.keys(sessionStorage)) if (name.startsWith("brz.")) sessionStorage.removeItem(name);
  } catch {
    // Then nothing was kept.
  }
}
