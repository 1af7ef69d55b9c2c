// A project's team: who has shared what, and what waits for this member.
import { toastFailure } from "../acting.js";
import {
  button,
  buttons,
  counted,
  element,
  heading,
  nothing,
  notice,
  number,
  quiet,
} from "../dom.js";
import { link, TEAM } from "../place.js";
import { idLink, titledRows } from "../rows.js";
import { askToShare, CHANGES } from "../transfers.js";

/** @param {Screens["team"]} team @param {Place} _place @param {Frame} frame */
export function drawTeam(team, _place, frame) {
  if (!team.joined) {
    const how = team.remote
      ? `${team.remote} has a team's notes. To get them, run memo team join in the clone.`
      : "This project is in no team. To start one, select notes and share them.";
    return [heading("Team", "Notes that are shared through the git remote."), nothing(how)];
  }
  const authors = Object.entries(team.authors).map(([name, notes]) =>
    element("span", "tag calm", element("bdi", "", name), ` ${number(notes)}`),
  );
  const all = link({ memory: team.project + TEAM, view: "notes" }, "", "All that others wrote");
  return [
    heading("Team", `${counted(team.notes, "note")} on the branch optmem of ${team.remote}. `, all),
    element("p", "", ...authors),
    ...team.problems.map(notice),
    ...titled("Amended in two ways", team.conflicts.map(conflictRow)),
    ...titled("Waiting to be shared", team.waiting.map(waitingRow)),
    team.waiting.length > 0 &&
      !frame.readonly &&
      buttons(button("Share these…", "", () => askToShare([], frame).catch(toastFailure))),
    ...titled(
      "Files that cannot be read",
      Object.entries(team.skipped).map(([path, why]) => plainRow("", "", path, quiet(why))),
    ),
    ...titledRows("The newest", team.lines),
  ];
}

/** @param {string} title @param {Node[]} rows */
const titled = (title, rows) =>
  rows.length ? [element("h3", "", title), element("div", "rows", ...rows)] : [];

/** @param {Child} id @param {string} label @param {string} text @param {...Child} remarks */
function plainRow(id, label, text, ...remarks) {
  const body = element("span", "", element("bdi", "text", text), ...remarks);
  return element("div", "row", id || element("span", ""), element("span", "when", label), body);
}

/** @param {Screens["team"]["waiting"][number]} change */
function waitingRow({ action, id, text }) {
  const [memory, note] = id?.split(":") ?? [];
  return plainRow(id && idLink(memory, note), CHANGES[action], text ?? "Only its hash is sent.");
}

/** @param {string} id */
function conflictRow(id) {
  const [memory, note] = id.split(":");
  return plainRow(
    idLink(memory, note),
    "",
    "",
    link({ memory, view: "conflicts" }, "", "Settle it"),
  );
}
