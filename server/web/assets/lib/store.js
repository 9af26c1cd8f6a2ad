// The few short texts in the tab's session storage. It may be full or forbidden; the page works without it.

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
 * @param {string} value an empty one removes it
 */
export function remember(name, value) {
  try {
    sessionStorage.removeItem(`brz.${name}`);
    if (value) sessionStorage.setItem(`brz.${name}`, value);
  } catch {
    // It lasts until the next reload instead.
  }
}

export function forgetAll() {
  try {
    for (const name of Object.keys(sessionStorage)) if (name.startsWith("brz.")) sessionStorage.removeItem(name);
  } catch {
    // Then nothing was kept.
  }
}

/** A name that nothing else has. crypto.randomUUID is missing from a page served over plain HTTP. */
export const newID = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
