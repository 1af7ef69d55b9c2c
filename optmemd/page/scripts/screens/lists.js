// The screens that only list lines.
import { announceChange } from "../acting.js";
import { counted, element, heading, nothing, notice, number, quiet } from "../dom.js";
import { GLOBAL, link, memoryOf, TEAM } from "../place.js";
import { pager, row, rows, titledRows, withMarks } from "../rows.js";
import { snapshot } from "../source.js";

const FIRST_MATCHES = 20;

/** @type {Record<string, string>} */
const KINDS = {
  prompt: "A prompt",
  error: "A failed command",
  file: "A file",
  command: "A command",
};

/** @param {Line[]} lines @param {string} ifNone */
const rowsOr = (lines, ifNone) => (lines.length ? rows(lines) : nothing(ifNone));

/** @param {string} memory */
function titleOf(memory) {
  if (memory === GLOBAL) return "Global memory, which holds in every project";
  return memory.endsWith(TEAM) ? "Shared by this project's team" : `This project, ${memory}`;
}

/** @param {Screens["search"]} screen @param {Place} place */
export function drawSearch({ groups, words, most }, place) {
  const total = groups.reduce((sum, { lines }) => sum + lines.length, 0);
  const isCut = groups.some(({ lines }) => lines.length >= most);
  const count = `${isCut ? "At least " : ""}${counted(total, "note matches", "notes match")}`;
  const order = snapshot
    ? "A saved page finds the newest texts with all these words. memo view --serve ranks."
    : "The best come first.";
  const found = groups.filter(({ lines, summaries }) => lines.length + summaries.length > 0);
  /** @param {Line[]} lines */
  const marked = (lines) => withMarks(rows(lines), words, Boolean(snapshot));
  const sections = found.flatMap(({ memory, lines, summaries, remarks }) => {
    const shown = place.whole ? lines : lines.slice(0, FIRST_MATCHES * (groups.length > 1 ? 1 : 2));
    const more = link({ ...place, whole: "1" }, "", `Show all ${number(lines.length)}`);
    more.onclick = (event) => {
      event.preventDefault(); // the list grows where it is
      history.replaceState(history.state, "", more.href);
      announceChange();
    };
    return [
      groups.length > 1 && element("h3", "", `${titleOf(memory)}: ${number(lines.length)}`),
      remarks.length > 0 && element("p", "quiet remark", remarks.join(" ")),
      lines.length > 0 && marked(shown),
      shown.length < lines.length && element("div", "pager", more),
      ...(summaries.length ? [element("h3", "", "Summaries that match"), marked(summaries)] : []),
    ];
  });
  const where = place.all ? " in all memories" : "";
  return [
    heading("Search", `${count}${where}. ${order} `, !found.length && groups[0].remarks.join(" ")),
    ...(found.length ? sections : [nothing("No match.")]),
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

/** @param {Screens["pins"]} screen @param {Place} _place @param {Frame} frame */
export function drawPins({ lines }, _place, frame) {
  const sections = [...new Set(lines.map(memoryOf))].flatMap((memory) =>
    titledRows(
      titleOf(memory),
      lines.filter((line) => memoryOf(line) === memory),
    ),
  );
  return [
    heading("Pins", "Every wake shows these in full."),
    ...(frame.name !== GLOBAL && lines.length ? sections : [rowsOr(lines, "No note is pinned.")]),
  ];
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
