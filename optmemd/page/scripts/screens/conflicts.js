import { actAtOnce, toastFailure } from "../acting.js";
import {
  button,
  buttons,
  counted,
  element,
  heading,
  keyHint,
  nothing,
  prose,
  quiet,
  stepCard,
} from "../dom.js";
import { edit } from "../editor.js";
import { bareId, GLOBAL, idOf, nameOf } from "../place.js";
import { idLink, wording } from "../rows.js";
import { read } from "../source.js";

/** @param {Screens["conflicts"]} screen @param {Place} _place @param {Frame} frame */
export function drawConflicts({ total, conflicts }, _place, frame) {
  const how = frame.readonly
    ? " memo resolve settles one."
    : keyHint("j and k move between them, and a number keeps a version.");
  const what = `${total ? counted(total, "line was", "lines were") : "Lines that were"} written differently on two machines, or by two members of a team.`;
  return [
    heading("Conflicts", what, total > 0 && how),
    ...conflicts.map((conflict) => conflictCard(conflict, frame)),
    !total && nothing("No conflicts."),
  ];
}

/** @param {Conflict} conflict @param {Frame} frame */
function conflictCard(conflict, frame) {
  const [memory, id] = [conflict.memory, bareId(conflict.block)];
  const isSummary = id.includes("-");
  const subject = { name: "resolve", ids: [id], stamps: [conflict.stamp] };
  const sides = conflict.versions.map((version) => {
    const choice = `${version.number}`;
    const remarks = [version.which, isSummary && version.shown && "shown now"].filter(Boolean);
    const keep = button("Keep this", choice, () => actAtOnce(memory, { ...subject, choice }));
    const label = quiet(
      `${choice}. `,
      element("bdi", "", version.machine),
      ...remarks.map((each) => `, ${each}`),
    );
    return element("div", "side", label, prose(version.text), !frame.readonly && buttons(keep));
  });
  const write = async () => {
    // Which notes the competing amendments are, the page is not told.
    const range = isSummary ? id.split("-").map(Number) : [0, Number.MAX_SAFE_INTEGER];
    const its = memory === frame.name ? frame : await read("frame", { memory, view: "" });
    edit(its, `Settle ${nameOf(memory, id)}`, subject, { text: conflict.versions[0].text }, [
      range,
    ]);
  };
  const originals = conflict.originals.map((line) =>
    element(
      "p",
      "quiet original",
      isSummary ? idLink(memory, idOf(line)) : "It said:",
      " ",
      element("bdi", "text", wording(line)[0]),
    ),
  );
  const isBorrowed = memory === GLOBAL && frame.name !== GLOBAL;
  return stepCard(
    conflict.block,
    quiet(
      isSummary ? "Summaries of " : "Amendments of ",
      idLink(memory, id),
      " ",
      isBorrowed && element("span", "tag calm", "global memory"),
    ),
    ...originals,
    element("div", "sides", ...sides),
    !frame.readonly && buttons(button("Write another", "e", () => write().catch(toastFailure))),
  );
}
