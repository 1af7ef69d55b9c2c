// The first screen: whether all is well, what waits for a person, the week and the projects.
import { announceChange } from "../acting.js";
import { button, counted, element, heading, messageOf, number, quiet } from "../dom.js";
import { GLOBAL, link, TEAM } from "../place.js";
import { row } from "../rows.js";
import { read } from "../source.js";

// Comparing notes is slow, so larger memories, and the further ones, wait for their Review.
const MOST_NOTES_SURVEYED = 2000;
const MOST_SURVEYED = 12;
const MOST_RECALLED = 3;

/**
 * The slow parts. They are read once for a visit, and drawn as they arrive.
 * @typedef {object} Survey
 * @property {Finding[] | null} findings
 * @property {Record<string, Screens["doubts"]>} doubts by memory
 * @property {boolean} isDone
 * @typedef {Screens["overview"] & Survey} Overview
 */

/** @type {Survey | null} */
let survey = null;

export function forgetOverview() {
  survey = null;
}

/** @param {Place} place @param {Frame} frame @returns {Promise<Overview>} */
export async function readOverview(place, frame) {
  const overview = await read("overview", place);
  if (!survey) {
    survey = { findings: null, doubts: {}, isDone: false };
    takeSurvey(survey, frame);
  }
  return { ...overview, ...survey };
}

/** @param {Survey} own @param {Frame} frame */
async function takeSurvey(own, { name, memories }) {
  own.findings = await read("health", { memory: GLOBAL, view: "" }).then(
    ({ findings }) => findings,
    (error) => [{ area: "page", level: "problem", message: messageOf(error), fix: "memo doctor" }],
  );
  const small = memories
    .filter(
      (each) => each.notes > 0 && each.notes <= MOST_NOTES_SURVEYED && !each.name.endsWith(TEAM),
    )
    .map((each) => each.name);
  const chosen = new Set([...small.filter((each) => each === name), ...small]);
  for (const memory of [...chosen].slice(0, MOST_SURVEYED)) {
    if (survey !== own) return;
    announceChange();
    const doubts = await read("doubts", { memory, view: "" }).catch(() => null);
    if (doubts) own.doubts[memory] = doubts;
  }
  own.isDone = true;
  if (survey === own) announceChange();
}

/** @param {Overview} overview @param {Place} place @param {Frame} frame */
export function drawOverview(overview, place, frame) {
  const notes = frame.memories.reduce((sum, each) => sum + each.notes, 0);
  const projects = counted(overview.projects.length, "project");
  const recalled = (overview.week?.most_recalled ?? [])
    .slice(0, MOST_RECALLED)
    .map(({ line, times }) => row(line, element("span", "tag calm", counted(times, "time"))));
  return [
    heading("Overview", `${counted(notes, "note")} in the global memory and ${projects}.`),
    healthCard(overview.findings),
    element("div", "halves", waitingCard(overview, frame), weekCard(overview.week, place)),
    projectTable(overview, frame),
    recalled.length > 0 && element("h3", "", "Recalled most this week"),
    recalled.length > 0 && element("div", "rows", ...recalled),
  ];
}

/** @param {Finding[] | null} findings */
function healthCard(findings) {
  if (!findings)
    return element(
      "section",
      "card health",
      element("p", "verdict", element("strong", "", "Checking…")),
    );
  const [problems, advice, passed] = ["problem", "advice", "ok"].map((level) =>
    findings.filter((each) => each.level === level),
  );
  const suggestions = counted(advice.length, "thing is", "things are");
  const [level, verdict] = problems.length
    ? ["problem", `${counted(problems.length, "problem needs", "problems need")} you`]
    : advice.length
      ? ["advice", `Nothing is broken, but ${suggestions} worth doing`]
      : ["ok", "All is well"];
  const again = button("Check again", "", () => dispatchEvent(new Event("hashchange")), "plain");
  const summary = element("summary", "quiet", `${counted(passed.length, "check")} passed`);
  return element(
    "section",
    "card health",
    element("p", `verdict ${level}`, element("strong", "", verdict), again),
    ...[...problems, ...advice].map(findingLine),
    passed.length > 0 && element("details", "", summary, ...passed.map(findingLine)),
  );
}

/** @param {Finding} finding */
function findingLine({ level, area, message, fix }) {
  // A fix is a command, or a sentence with commands in it.
  const pieces = fix?.split(/((?:memo|chmod|unset|rm) [^,;]*)/) ?? [];
  const remedy =
    fix && quiet("Fix: ", ...pieces.map((each, at) => (at % 2 ? element("code", "", each) : each)));
  const body = element("div", "", element("p", "text", message), remedy);
  return element("div", `finding ${level}`, element("span", "tag", area), body);
}

/** @param {Overview} overview @param {Frame} frame */
function waitingCard({ conflicts, unshared, doubts, isDone }, { memories }) {
  const items = memories.flatMap(({ name: memory }) => {
    const { pairs = 0, drifted = 0 } = doubts[memory] ?? {};
    /** @type {[number, string, string, Omit<Place, "memory">][]} */
    const kinds = [
      [conflicts[memory], "conflict", "to settle", { view: "conflicts" }],
      [pairs, "pair", "to review", { view: "review" }],
      [drifted, "note", "whose code has vanished", { view: "notes", drifted: "1" }],
      [unshared[memory], "change", "to share", { view: "team" }],
    ];
    return kinds
      .filter(([count]) => count > 0)
      .map(([count, noun, what, place]) =>
        element(
          "li",
          "",
          link({ view: "", ...place, memory }, "", `${counted(count, noun)} ${what}`),
          element("span", "quiet", memory),
        ),
      );
  });
  const skipped = memories.filter(
    ({ name, notes }) => notes > 0 && !name.endsWith(TEAM) && !Object.hasOwn(doubts, name),
  );
  const links = skipped.flatMap(({ name }) => [
    " ",
    link({ memory: name, view: "review" }, "", name),
  ]);
  return element(
    "section",
    "card figure waiting",
    element("h3", "", "Waiting for you"),
    element("ul", "", ...items),
    !isDone && quiet("Comparing the notes…"),
    isDone && !items.length && quiet("Nothing waits for you."),
    isDone && skipped.length > 0 && quiet("Not looked through for outdated notes:", ...links),
  );
}

/** @param {Counts} counts */
const tokensOf = ({ tokens }) => Object.values(tokens).reduce((sum, each) => sum + each, 0);

/** @param {Screens["stats"] | null} week @param {Place} place */
function weekCard(week, { memory }) {
  const title = element(
    "h3",
    "",
    "This week",
    link({ memory, view: "stats", all: "1" }, "", "All weeks"),
  );
  if (!week) return element("section", "card figure", title, quiet("The counts cannot be read."));
  const { sessions, notes_saved, sessions_without_notes } = week.total;
  /** @param {number} value @param {string} label */
  const tile = (value, label) =>
    element("div", "", element("strong", "", number(value)), quiet(label));
  const tiles = [
    tile(sessions, sessions === 1 ? "session" : "sessions"),
    tile(sessions_without_notes, "without a new note"),
    tile(notes_saved, notes_saved === 1 ? "note saved" : "notes saved"),
    tile(tokensOf(week.total), "tokens given (estimate)"),
  ];
  return element("section", "card figure week", title, element("div", "tiles", ...tiles));
}

/** @param {Overview} overview @param {Frame} frame */
function projectTable({ projects, week }, { memories }) {
  const own = { ...memories[0], last_used: null };
  const body = [...projects, own].map(({ name, notes, last_used, private: isPrivate }) => {
    const counts = week?.projects.find((each) => (each.project ?? GLOBAL) === name)?.total;
    const title = element(
      "th",
      "",
      link({ memory: name, view: "notes" }, "", name === GLOBAL ? "Global memory" : name),
      " ",
      isPrivate && element("span", "tag", "private"),
      memories.some((each) => each.name === name + TEAM) && element("span", "tag calm", "team"),
    );
    title.scope = "row";
    const figures = [notes, counts?.sessions ?? 0, counts?.notes_saved ?? 0].map(number);
    return element(
      "tr",
      "",
      title,
      ...[...figures, last_used ?? ""].map((text) => element("td", "", text)),
    );
  });
  const labels = ["Project", "Notes", "Sessions this week", "Saved this week", "Last used"];
  const head = element(
    "thead",
    "",
    element("tr", "", ...labels.map((text) => element("th", "", text))),
  );
  return element(
    "div",
    "table projects",
    element("table", "", head, element("tbody", "", ...body)),
  );
}
