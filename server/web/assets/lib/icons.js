// Line icons on a 16 by 16 grid.

/** @type {Record<string, string>} */
const paths = {
  again: "M13 8a5 5 0 1 1-1.7-3.75M12 1.75v3H9",
  alert: "M8 4v4.75M8 11.75v.01",
  arrow: "M8 13V3M3.75 7.25 8 3l4.25 4.25",
  chart: "M2.5 2.5v11h11M5.5 10l2.5-3.5 2 2 3-4.5",
  check: "m3.75 8.5 2.75 2.75 5.75-6.5",
  clip: "M12.75 7.5 8.2 12.05a3 3 0 0 1-4.25-4.25l4.8-4.8a2 2 0 0 1 2.85 2.85L7 10.45a1 1 0 0 1-1.45-1.4L9.5 5.1",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3.25l2 1.25",
  close: "m4.5 4.5 7 7m0-7-7 7",
  code: "M5.25 4.5 1.75 8l3.5 3.5m5.5-7 3.5 3.5-3.5 3.5",
  copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  download: "M8 2.5v8M4.75 7.5 8 10.75l3.25-3.25M3 13.5h10",
  edit: "m10.5 2.75 2.75 2.75-7.5 7.5-3.25.5.5-3.25z",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8M8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3",
  file: "M9 2H3.5v12h9V5.5zM9 2v3.5h3.5",
  fold: "m4 10 4-4 4 4",
  leave: "M6.5 2.5H3v11h3.5M10.5 5l3 3-3 3M13.5 8h-7",
  play: "M5 3.25v9.5L12.5 8z",
  plus: "M8 3v10M3 8h10",
  shield: "M8 1.75 3 3.5v4.25c0 3 2 5.25 5 6.5 3-1.25 5-3.5 5-6.5V3.5z",
  spark: "M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6",
  stop: "M4.5 4.5h7v7h-7z",
  table: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  terminal: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
};

/** @param {string} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const path = document.createElementNS(namespace, "path");
  path.setAttribute("d", paths[name]);
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return svg;
}
