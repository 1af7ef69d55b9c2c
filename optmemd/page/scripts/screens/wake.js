import { counted, element, heading, nothing, notice } from "../dom.js";
import { GLOBAL, link } from "../place.js";
import { rows, titledRows } from "../rows.js";
import { drawChart } from "./chart.js";

/** @type {Record<string, string>} */
const READERS = {
  text: "Session start",
  gemini: "Session start in Gemini CLI",
  wake: "memo wake",
  alone: "This project alone",
};

/** @param {Screens["wake"]} screen @param {Place} place @param {Frame} frame */
export function drawWake({ wakes }, place, frame) {
  const chosen = wakes.find((given) => given.reader === place.reader) ?? wakes[0];
  const choices = wakes.map((given) => {
    const size = [counted(given.lines.length, "line"), counted(given.bytes, "byte")];
    if (given.parts > 1) size.push(counted(given.parts, "part"));
    const reader =
      given.reader === "wake" && frame.name !== GLOBAL ? "memo wake --here" : READERS[given.reader];
    const choice = link(
      { ...place, reader: given.reader },
      "",
      reader,
      element("span", "quiet", size.join(", ")),
    );
    return Object.assign(choice, { ariaCurrent: String(given === chosen) });
  });
  const toggle = link(
    { ...place, exact: place.exact ? "" : "1" },
    "",
    place.exact ? "Show as a list" : "Show the exact text",
  );
  const about =
    chosen.reader === "alone"
      ? "This project in brief. An agent's wake also has the global memory, which is not here. "
      : "What an agent is given when a session starts. ";
  return [
    heading("Wake", about, toggle),
    drawChart(frame, place),
    element("div", "choices", ...choices),
    ...(place.exact ? [element("pre", "", chosen.text)] : listed(chosen, frame)),
  ];
}

/** @param {Given} given @param {Frame} frame */
function listed({ lines, notices }, frame) {
  const warnings = notices.map(notice);
  if (!lines.length) return [...warnings, nothing("No memories yet.")];
  if (frame.name === GLOBAL) return [...warnings, rows(lines)];
  return [
    ...warnings,
    ...titledRows(
      `Memory of this project, ${frame.name}`,
      lines.filter((line) => line.project === frame.name),
    ),
    ...titledRows(
      "Shared by this project's team",
      lines.filter((line) => line.project && line.project !== frame.name),
    ),
    ...titledRows(
      "Global memory, which holds in every project. An agent gets it first",
      lines.filter((line) => !line.project),
    ),
  ];
}
