// Calls the gateway. The key travels only in the Authorization header.

import { events } from "./lib/events.js";

/** @import { Body, Info, Problem, Route } from "./types.js" */

/** A call that failed. Its code is the server's, or "unreachable" or "broken_stream". */
class Failure extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/**
 * @param {unknown} error
 * @returns {Problem}
 */
export function problemOf(error) {
  if (error instanceof Failure) return error.problem;
  return { code: "broken_stream", message: "The answer stopped before its end, so the result is not known." };
}

export class Api {
  key = "";
  /** @type {Info | undefined} */
  info;

  /** @returns {Promise<Info>} */
  async loadInfo() {
    const info = await (await this.#fetch("info", {})).json();
    this.info = info;
    return info;
  }

  /**
   * Yields a call's events up to and including "result", or throws.
   * @param {Route} route
   * @param {Body} body
   * @param {AbortSignal} signal hanging up stops the model and the container
   */
  async *stream(route, body, signal) {
    const response = await this.#fetch(route, {
      method: "POST",
      headers: { Accept: "text/event-stream", "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal,
    });
    for await (const event of response.body ? events(response.body) : []) {
      if (event.name === "error") throw refusal(response, event.data);
      yield event;
      if (event.name === "result") return;
    }
    throw new Error("the stream ended with no result");
  }

  /**
   * @param {string} route
   * @param {RequestInit} request
   */
  async #fetch(route, request) {
    if (!/^[ -~]+$/.test(this.key)) throw new Failure({ code: "unauthorized", message: "Enter an API key." });
    const headers = { ...request.headers, Authorization: `Bearer ${this.key}` };
    const response = await fetch(`v1/${route}`, { ...request, headers, cache: "no-store" }).catch(() => {
      throw new Failure({ code: "unreachable", message: "Check that it is running and that you are online." });
    });
    if (!response.ok) throw refusal(response, await response.json().catch(() => null));
    return response;
  }
}

/**
 * @param {Response} response
 * @param {{error?: Problem} | null} answer which a proxy's error page lacks
 */
function refusal(response, answer) {
  return new Failure({
    code: answer?.error?.code ?? (response.status === 413 ? "too_large" : "unreachable"),
    message: answer?.error?.message ?? `Something on the way to the server answered HTTP ${response.status}.`,
    requestId: response.headers.get("X-Request-Id") ?? undefined,
  });
}
