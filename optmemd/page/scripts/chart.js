import { counted, element, number } from "./dom.js";
import { link } from "./place.js";

/** @param {Frame["chart"]} chart @param {Place} place */
export function drawChart({ unit, bars }, place) {
  if (bars.length < 2) return null;
  const most = Math.max(...bars.map(([, notes]) => notes));
  const group = element("div", "bars");
  for (const [period, notes] of bars) {
    const fill = element("span", "");
    fill.style.height = `${(100 * notes) / most}%`;
    const bar = link({ memory: place.memory, view: "notes", period }, "", fill);
    bar.title = bar.ariaLabel = `${period}: ${counted(notes, "note")}`;
    bar.ariaCurrent = String(period === place.period);
    bar.tabIndex = -1;
    group.append(notes ? bar : element("div", ""));
  }
  withArrowKeys([...group.querySelectorAll("a")]);
  const labels = [
    bars[0][0],
    `notes per ${unit}, at most ${number(most)}`,
    bars[bars.length - 1][0],
  ];
  const axis = element("div", "axis", ...labels.map((label) => element("span", "", label)));
  return Object.assign(element("section", "chart", group, axis), { ariaLabel: "Notes over time" });
}

/** One stop for Tab, and the arrow keys between them. @param {HTMLElement[]} links */
function withArrowKeys(links) {
  (links.find((each) => each.ariaCurrent === "true") ?? links[0]).tabIndex = 0;
  links.forEach((each, at) => {
    each.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && !event.altKey) links.at((at + step) % links.length)?.focus();
    };
  });
}
