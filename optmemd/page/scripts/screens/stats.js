// What the memory costs and what comes of it, week by week.
import { counted, element, heading, nothing, number, quiet } from "../dom.js";
import { GLOBAL, link } from "../place.js";
import { row, rows } from "../rows.js";

/** @typedef {[label: string, value: (counts: Counts) => number, colour: string]} Series */

const SPANS = ["8", "26", "53"];

/** @type {Series[]} */
const TOKENS = [
  ["Wake", ({ tokens }) => tokens.wake, "blue"],
  ["Prompt", ({ tokens }) => tokens.prompt, "amber"],
  ["Error", ({ tokens }) => tokens.error, "red"],
  ["File", ({ tokens }) => tokens.file, "green"],
  ["Command", ({ tokens }) => tokens.command, "violet"],
  ["Lookup", ({ tokens }) => tokens.lookup, "grey"],
];
/** @type {Series} */
const SILENT = ["Saved nothing", (counts) => counts.sessions_without_notes, "grey"];
/** @type {Series} */
const SAVING = [
  "Saved a note",
  (counts) => counts.sessions - counts.sessions_without_notes,
  "blue",
];
/** @type {Series} */
const SESSIONS = ["Sessions", (counts) => counts.sessions, "blue"];
/** @type {Series} */
const SAVED = ["Notes saved", (counts) => counts.notes_saved, "blue"];
/** @type {Series} */
const UPKEEP = ["Upkeep calls", (counts) => counts.upkeep_calls, "blue"];

/** @param {Series[]} series @param {Counts} counts */
const sumOf = (series, counts) => series.reduce((sum, [, value]) => sum + value(counts), 0);

/** @param {Screens["stats"]} stats @param {Place} place */
export function drawStats(stats, place) {
  const toggle = link(
    { ...place, all: place.all ? "" : "1" },
    "",
    place.all ? "Show only this memory" : "Show all memories",
  );
  const subject = stats.all ? "all memories" : (stats.project ?? "the global memory");
  const about = `Counts for ${subject}, kept on this machine. ${stats.estimate} `;
  const top = heading("Stats", about, toggle);
  if (!stats.counted_since)
    return [top, nothing("Nothing has been counted yet. Counts begin with the next session.")];
  const spans = SPANS.map((weeks) =>
    Object.assign(link({ ...place, weeks }, "", `${weeks} weeks`), {
      ariaCurrent: String(weeks === (place.weeks ?? SPANS[0])),
    }),
  );
  const isEmpty = !stats.projects.length && !stats.most_recalled.length;
  return [
    top,
    element("div", "choices spans", ...spans),
    ...(isEmpty ? [nothing("Nothing was counted in these weeks.")] : figuresOf(stats, place)),
  ];
}

/** @param {Screens["stats"]} stats @param {Place} place */
function figuresOf(stats, place) {
  const { total, weeks } = stats;
  const each = total.sessions && number(Math.round(sumOf(TOKENS, total) / total.sessions));
  const projects = stats.projects.map(({ project, total }) =>
    tableRow(
      link({ ...place, memory: project ?? GLOBAL, all: "" }, "", project ?? "Global"),
      total,
    ),
  );
  const byWeek = weeks.map((week) => tableRow(week.week, week)).reverse();
  return [
    weeklyChart(stats, "Tokens given", TOKENS, each ? `about ${each} a session` : ""),
    element(
      "div",
      "figures",
      weeklyChart(stats, "Sessions", [SAVING, SILENT]),
      weeklyChart(stats, "Notes saved", [SAVED]),
      weeklyChart(stats, "Agents' upkeep calls", [UPKEEP]),
    ),
    ...(stats.all ? countsTable("By project", "Project", projects) : []),
    ...recalledNotes(stats),
    ...countsTable("By week", "Week of", byWeek),
  ];
}

/** @param {Screens["stats"]} stats @param {string} title @param {Series[]} series */
function weeklyChart({ total, weeks }, title, series, remark = "") {
  const most = Math.max(...weeks.map((week) => sumOf(series, week)));
  const stacks = weeks.map((week) => {
    const parts = series.filter(([, value]) => value(week) > 0);
    const fills = parts.map(([, value, colour]) => {
      const fill = element("span", colour);
      fill.style.height = `${(100 * value(week)) / most}%`;
      return fill;
    });
    const told = parts.map(([label, value]) => `${label}: ${number(value(week))}`);
    const title = [`Week of ${week.week}`, ...told].join("\n");
    return Object.assign(element("div", "", ...fills), { title });
  });
  const keys = series.map(([label, value, colour]) =>
    element("span", "", element("i", colour), `${label} ${number(value(total))}`),
  );
  const ends = new Set([weeks[0].week, weeks[weeks.length - 1].week]);
  const amount = element("strong", "", number(sumOf(series, total)));
  return element(
    "section",
    "card figure",
    element("h3", "", title),
    element("p", "", amount, element("span", "quiet", remark)),
    element("p", "scale", `peak: ${number(most)} in a week`),
    Object.assign(element("div", "stacks", ...stacks), {
      role: "img",
      ariaLabel: `${title} in each week. The table By week has the numbers.`,
    }),
    element("div", "axis", ...[...ends].map((week) => element("span", "", week))),
    series.length > 1 && element("p", "legend", ...keys),
  );
}

const COLUMNS = [SESSIONS, SILENT, SAVED, UPKEEP, ...TOKENS];

/** @param {Child} name @param {Counts} counts */
function tableRow(name, counts) {
  const cells = COLUMNS.map(([, value]) => element("td", "", number(value(counts))));
  return element("tr", "", Object.assign(element("th", "", name), { scope: "row" }), ...cells);
}

/** @param {string} title @param {string} first @param {Node[]} body */
function countsTable(title, first, body) {
  const labels = [first, ...COLUMNS.map(([label]) => label)];
  const headings = labels.map((label) => element("th", "", label));
  for (const each of headings.slice(-TOKENS.length)) each.append(element("div", "", "tokens"));
  const head = element("thead", "", element("tr", "", ...headings));
  const table = element("table", "", head, element("tbody", "", ...body));
  return [element("h3", "", title), element("div", "table", table)];
}

/** @param {Screens["stats"]} stats */
function recalledNotes({ most_recalled, never_recalled, never_recalled_count, counted_since }) {
  const most = most_recalled.map(({ line, times }) =>
    row(line, element("span", "tag calm", counted(times, "time"))),
  );
  const never = `Never recalled since the week of ${counted_since}: ${counted(never_recalled_count, "note")}`;
  const oldest = never_recalled_count > never_recalled.length ? ", the oldest first" : "";
  return [
    element("h3", "", "Recalled most, by a hook or an agent's search"),
    most.length ? element("div", "rows", ...most) : quiet("No note was recalled in these weeks."),
    never_recalled.length > 0 && element("h3", "", `${never}${oldest}. A wake may show them.`),
    never_recalled.length > 0 && rows(never_recalled),
  ];
}
