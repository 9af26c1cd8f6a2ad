// Calls the gateway. The key travels only in the Authorization header.

import { events } from "./lib/events.js";

/** @import { Info, Problem } from "./types.js" */

/** In milliseconds. A stream that has begun has a heartbeat every 2 s. */
const patience = { answer: 10_000, probe: 10_000, stream: 20_000 };

/** A call that failed. Its code is the server's, or one of the page's own that notice.js lists. */
export class Failure extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

const unreachable = () =>
  new Failure({ code: "unreachable", message: "Check that it is running and that you are online." });
const frozen = () =>
  new Failure({
    code: "frozen",
    message: "It has sent nothing for 20 s, so the page hung up. The result is not known.",
  });

/**
 * @param {unknown} error
 * @returns {Problem}
 */
export function problemOf(error) {
  if (error instanceof Failure) return error.problem;
  return { code: "broken_stream", message: "The answer stopped before its end, so the result is not known." };
}

export class Api {
  /** @param {string} key */
  constructor(key) {
    this.key = key;
  }

  /** @returns {Promise<Info>} */
  info() {
    return this.call("GET", "info");
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {{body?: object, signal?: AbortSignal, keepalive?: boolean}} options
   */
  async call(method, route, { body, ...options } = {}) {
    const response = await this.#fetch(route, { method, body: body && JSON.stringify(body), ...options });
    return response.status === 204 ? undefined : response.json();
  }

  /** @param {string} route */
  async download(route) {
    return (await this.#fetch(route, {})).blob();
  }

  /**
   * Yields a call's events up to and including "result", or throws.
   * @param {string} route
   * @param {object} body
   * @param {AbortSignal} signal hanging up stops the model and the program
   */
  async *stream(route, body, signal) {
    const hangUp = new AbortController();
    const response = await this.#fetch(route, {
      method: "POST",
      headers: { Accept: "text/event-stream", "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.any([signal, hangUp.signal]),
    });
    let timer = 0;
    const heard = () => {
      clearTimeout(timer);
      timer = setTimeout(() => hangUp.abort(frozen()), patience.stream);
    };
    heard();
    try {
      for await (const event of response.body ? events(response.body, heard) : []) {
        if (event.name === "error") throw refusal(response.status, response.headers.get("X-Request-Id"), event.data);
        yield event;
        if (event.name === "result") return;
      }
      throw new Error("the stream ended with no result");
    } catch (error) {
      hangUp.abort(error);
      throw hangUp.signal.reason; // the first cause
    } finally {
      clearTimeout(timer);
    }
  }

  /**
   * Sends a file's bare bytes. Unlike fetch, XMLHttpRequest reports how far it has come.
   * @param {string} route
   * @param {Blob} blob
   * @param {AbortSignal} signal
   * @param {(fraction: number) => void} progress
   */
  upload(route, blob, signal, progress) {
    return watched(signal, async (signal) => {
      signal.throwIfAborted();
      const request = new XMLHttpRequest();
      request.open("PUT", `v1/${route}`);
      request.setRequestHeader("Authorization", this.#authorization);
      request.responseType = "json";
      request.upload.onprogress = ({ loaded }) => progress(loaded / Math.max(blob.size, 1));
      signal.addEventListener("abort", () => request.abort());
      await new Promise((resolve) => {
        request.onloadend = resolve;
        request.send(blob);
      });
      if (request.status === 0) throw unreachable();
      if (request.status >= 300)
        throw refusal(request.status, request.getResponseHeader("X-Request-Id"), request.response);
    });
  }

  get #authorization() {
    if (!/^[ -~]+$/.test(this.key)) throw new Failure({ code: "unauthorized", message: "Enter an API key." });
    return `Bearer ${this.key}`;
  }

  /**
   * @param {string} route
   * @param {RequestInit} request
   */
  #fetch(route, request) {
    return watched(request.signal, async (signal) => {
      const headers = { ...request.headers, Authorization: this.#authorization };
      const response = await fetch(`v1/${route}`, { ...request, headers, signal, cache: "no-store" }).catch(() => {
        throw unreachable();
      });
      if (response.ok) return response;
      throw refusal(response.status, response.headers.get("X-Request-Id"), await response.json().catch(() => null));
    });
  }
}

/**
 * Waits for a call for as long as the server shows signs of life. An upload, or the start of a container, may
 * rightly take minutes, so no fixed deadline would do.
 * @template T
 * @param {AbortSignal | null | undefined} signal
 * @param {(signal: AbortSignal) => Promise<T>} call
 */
async function watched(signal, call) {
  const [hangUp, probing] = [new AbortController(), new AbortController()];
  const probe = async () => {
    timer = setTimeout(() => hangUp.abort(frozen()), patience.probe);
    try {
      await fetch("healthz", { cache: "no-store", signal: probing.signal });
    } catch {
      return;
    }
    clearTimeout(timer);
    if (!probing.signal.aborted) timer = setTimeout(probe, patience.answer);
  };
  let timer = setTimeout(probe, patience.answer);
  try {
    return await call(AbortSignal.any(signal ? [signal, hangUp.signal] : [hangUp.signal]));
  } catch (error) {
    throw hangUp.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
    probing.abort();
  }
}

/**
 * @param {number} status
 * @param {string | null} requestId
 * @param {{error?: Problem} | null} answer which a proxy's error page lacks
 */
function refusal(status, requestId, answer) {
  return new Failure({
    code: answer?.error?.code ?? (status === 413 ? "too_large" : "unreachable"),
    message: answer?.error?.message ?? `Something on the way to the server answered HTTP ${status}.`,
    field: answer?.error?.field,
    requestId: requestId ?? undefined,
  });
}
