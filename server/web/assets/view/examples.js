import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

/** @import { Profile } from "../types.js" */

const tasks = [
  { symbol: "code", title: "Calculate", task: "Calculate the factorial of five and print the result." },
  {
    symbol: "chart",
    title: "Draw a chart",
    task: "Plot a sine wave that fades over ten seconds.",
    profile: "data",
  },
  { symbol: "table", title: "Make a table", task: "Write the numbers 1 to 12 with their squares to squares.csv." },
  { symbol: "shield", title: "Test the walls", task: "Try to create the file /etc/hello, and print what stops you." },
];

/** @param {string} text */
export const isExample = (text) => tasks.some(({ task }) => task === text);

/**
 * The example tasks that this server can run.
 * @param {Profile[]} profiles
 * @param {(task: string, profile?: string) => void} pick
 */
export function examples(profiles, pick) {
  return tasks
    .filter(({ profile }) => !profile || profiles.some(({ name }) => name === profile))
    .map(({ symbol, title, task, profile }) => {
      const choice = el("button", { type: "button" }, icon(symbol), el("b", {}, title), " ", el("span", {}, task));
      choice.addEventListener("click", () => pick(task, profile));
      return el("li", {}, choice);
    });
}
