// The screens that only list lines.
import { drawChart } from "./chart.js";
import { counted, element, heading, nothing, notice, quiet } from "./dom.js";
import { GLOBAL, link } from "./place.js";
import { pager, row, rows, titledRows } from "./rows.js";

/** @type {Record<string, string>} */
const KINDS = { prompt: "A prompt", error: "A failed command", file: "A file" };

/** @param {Line[]} lines @param {string} ifNone */
const rowsOr = (lines, ifNone) => (lines.length ? rows(lines) : nothing(ifNone));

/** @param {Screens["notes"]} screen @param {Place} place @param {Frame} frame */
export function drawNotes({ total, lines }, place, frame) {
  const showAll = place.period && link({ memory: place.memory, view: "notes" }, "", "Show all");
  return [
    heading(
      place.period ? `Notes of ${place.period}` : "Notes",
      `${total ? counted(total, "note") : "Every note"}, the newest first. `,
      showAll,
    ),
    drawChart(frame.chart, place),
    rowsOr(lines, "No notes."),
    pager(place, total),
  ];
}

/** @param {Screens["search"]} screen @param {Place} place */
export function drawSearch({ lines, summaries, remarks }, place) {
  const where = place.all ? "all memories" : "this memory";
  return [
    heading("Search", `The best matches in ${where}. `, remarks.join(" ")),
    (lines.length > 0 || !summaries.length) && rowsOr(lines, "No match."),
    ...titledRows("Summaries that match", summaries),
  ];
}

/** @param {Screens["summaries"]} screen */
export function drawSummaries({ top, missing, due }) {
  return [
    heading("Summaries", "The whole memory. Open a summary to look inside, or to rewrite it."),
    rowsOr(top, "No memories yet."),
    ...titledRows(
      `${counted(missing, "summary is", "summaries are")} due, the most needed first`,
      due,
    ),
  ];
}

/** @param {Screens["pins"]} screen */
export function drawPins({ lines }) {
  return [heading("Pins", "Every wake shows these in full."), rowsOr(lines, "No note is pinned.")];
}

/** @param {Screens["corrections"]} screen @param {Place} place */
export function drawCorrections({ total, chains }, place) {
  return [
    heading("Corrections", "Replaced, retracted and erased notes, each with all its versions."),
    ...chains.map((chain) => rows(chain)),
    !chains.length && nothing("Nothing was corrected."),
    pager(place, total),
  ];
}

/** @param {Screens["recalled"]} screen @param {Place} place */
export function drawRecalled({ calls, switched_off }, place) {
  const from = place.memory === GLOBAL ? "from outside a project" : "from this project";
  const toggle = link(
    { ...place, all: place.all ? "" : "1" },
    "",
    place.all ? `Only those ${from}` : "Show those of all projects",
  );
  return [
    heading(
      "Recalled",
      "What the hooks added to recent prompts. The prompts are not kept. ",
      toggle,
    ),
    ...switched_off.map((name) =>
      notice(`The setting ${name} is false, so that hook adds nothing.`),
    ),
    ...calls.flatMap(callRows),
    !calls.length && nothing(`No prompt ${place.all ? "" : `${from} `}has reached the hook yet.`),
  ];
}

/** @param {HookCall} call */
function callRows({ time, kind, project, with_meaning, notes }) {
  const what = `${time} · ${KINDS[kind]}${project ? ` in ${project}` : ""}`;
  const how = `by words${with_meaning ? " and meaning" : ""}${notes.length ? "" : ": nothing was added"}`;
  const found = notes.map(({ line, words }) =>
    row(line, words.length > 0 && quiet(`For: ${words.join(", ")}`)),
  );
  return [
    element("h3", "", `${what}, ${how}`),
    found.length > 0 && element("div", "rows", ...found),
  ];
}
