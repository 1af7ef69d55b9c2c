import { act, actAtOnce } from "./acting.js";
import { openEditor } from "./dialogs.js";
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
} from "./dom.js";
import { nameOf } from "./place.js";
import { idLink } from "./rows.js";
import { read } from "./source.js";

/** @param {Screens["conflicts"]} screen @param {Place} place @param {Frame} frame */
export function drawConflicts({ total, conflicts }, place, frame) {
  const how = frame.readonly
    ? " memo resolve settles one."
    : keyHint("j and k move between them, and a number keeps a version.");
  const what = `${total ? counted(total, "line was", "lines were") : "Lines that were"} written differently on two machines, or by two members of a team.`;
  return [
    heading("Conflicts", what, total > 0 && how),
    ...conflicts.map((conflict) => conflictCard(conflict, place, frame)),
    !total && nothing("No conflicts."),
  ];
}

/** @param {Conflict} conflict @param {Place} place @param {Frame} frame */
function conflictCard(conflict, place, frame) {
  const id = conflict.block.slice(conflict.block.lastIndexOf(":") + 1);
  const isSummary = id.includes("-");
  const [first, last] = id.split("-").map(Number);
  const subject = { name: "resolve", ids: [id], stamps: [conflict.stamp] };
  const sides = conflict.versions.map((version) => {
    const choice = `${version.number}`;
    const remarks = [version.which, isSummary && version.shown && "shown now"].filter(Boolean);
    const keep = button("Keep this", choice, () => actAtOnce(frame.name, { ...subject, choice }));
    const label = quiet(
      `${choice}. `,
      element("bdi", "", version.machine),
      ...remarks.map((each) => `, ${each}`),
    );
    return element("div", "side", label, prose(version.text), !frame.readonly && buttons(keep));
  });
  const write = () =>
    openEditor({
      title: `Settle ${nameOf(frame.name, id)}`,
      explanation: "Your text replaces all of its versions, on every machine.",
      text: conflict.versions[0].text,
      isADraft: true,
      frame,
      // Which notes the competing amendments are, the page is not told.
      quotes: (note) => !isSummary || (first <= note && note <= last),
      save: (text, allow_secret) => act(frame.name, { ...subject, text, allow_secret }),
      async lookAgain() {
        const now = (await read("conflicts", place)).conflicts.find(
          (each) => each.block === conflict.block,
        );
        if (now) subject.stamps = [now.stamp];
        return now ? now.versions.map((version) => version.text).join("\n") : null;
      },
    });
  return stepCard(
    id,
    quiet(isSummary ? "Summaries of " : "Amendments of ", idLink(frame.name, id)),
    element("div", "sides", ...sides),
    !frame.readonly && buttons(button("Write another", "e", write)),
  );
}
