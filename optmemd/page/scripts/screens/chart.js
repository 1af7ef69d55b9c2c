import { counted, element, number } from "../dom.js";
import { link } from "../place.js";

const MOST_BARS = 120;
const DAY_MS = 86_400_000;
const BY_DAY = { unit: "day", length: 10, days: 1 }; // `length` is that of a period's name
const BY_MONTH = { unit: "month", length: 7, days: 28 };
const BY_YEAR = { unit: "year", length: 4, days: 365 };

/** The notes of each period. A chosen year opens into months, and a month into days. @param {Frame["days"]} all */
function barsOf(all, chosen = "") {
  const dated = all.filter(([day]) => !Number.isNaN(Date.parse(day)));
  const [start, end] = [dated[0], dated.at(-1)].map((each) => Date.parse(each?.[0] ?? ""));
  const whole =
    [BY_DAY, BY_MONTH].find(({ days }) => end - start < days * DAY_MS * MOST_BARS) ?? BY_YEAR;
  const around = chosen.match(/^\d{4}(-\d\d)?/)?.[0] ?? "";
  const opened = around.length >= whole.length ? around : "";
  const { unit, length, days } = opened ? (opened.length > 4 ? BY_DAY : BY_MONTH) : whole;
  /** @type {Map<string, number>} */
  const bars = new Map();
  let time = opened ? Date.parse(opened) : start;
  for (const last = opened ? time + 365 * DAY_MS : end; time <= last; time += days * DAY_MS)
    bars.set(new Date(time).toISOString().slice(0, length), 0);
  for (const [day, notes] of dated)
    bars.set(day.slice(0, length), (bars.get(day.slice(0, length)) ?? 0) + notes);
  const year = whole === BY_YEAR && unit === "day" ? opened.slice(0, 4) : "";
  return { unit, year, bars: [...bars].filter(([period]) => period.startsWith(opened)).sort() };
}

/** @param {Frame} frame @param {Place} place */
export function drawChart(frame, place) {
  const { unit, year, bars } = barsOf(frame.days, place.period);
  if (bars.length < 2 || !bars.some(([, notes]) => notes)) return null;
  const list =
    place.view === "notes" ? { ...place, skip: "" } : { memory: place.memory, view: "notes" };
  const most = Math.max(...bars.map(([, notes]) => notes));
  const group = element("div", "bars");
  for (const [period, notes] of bars) {
    const fill = element("span", "");
    fill.style.height = `${(100 * notes) / most}%`;
    const bar = link({ ...list, period }, "", fill);
    bar.title = bar.ariaLabel = `${period}: ${counted(notes, "note")}`;
    bar.ariaCurrent = String(period === place.period);
    bar.tabIndex = -1;
    group.append(notes ? bar : element("div", ""));
  }
  withArrowKeys([...group.querySelectorAll("a")]);
  const labels = [
    year ? link({ ...list, period: year }, "", `← ${year}`) : bars[0][0],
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
