import { act, actAtOnce, toastFailure } from "../acting.js";
import { openDialog } from "../dialogs.js";
import { button, buttons, counted, element, heading, notice, prose, quiet } from "../dom.js";
import { DETAILS, editNote } from "../editor.js";
import { idOf, link, nameOf, placeOf } from "../place.js";
import { idLink, stands, tagsOf, titledRows, wording } from "../rows.js";
import { read } from "../source.js";
import { askToMove, askToShare, canMove, canShare } from "../transfers.js";

/** @param {Screens["note"]} note @param {Place} _place @param {Frame} frame */
export function drawNote(note, _place, frame) {
  const { line, origin } = note;
  const day =
    line.date && link({ memory: frame.name, view: "notes", period: line.date }, "", line.date);
  const withoutOrigin = line.author
    ? "It came from the team's branch."
    : "Its origin is not known.";
  return [
    heading(`Note ${nameOf(frame.name, line.first)}`, day),
    element(
      "section",
      "card",
      prose(...wording(line)),
      element("p", "", ...tagsOf(line)),
      ...note.moved_to.map(({ memory, id }) =>
        element("p", "", "It is now ", idLink(memory, id), "."),
      ),
      detailList(note.details),
      !line.redacted && quiet(origin ? `Origin: ${origin}` : withoutOrigin),
      !frame.readonly && line.kind === "note" && noteButtons(note, frame),
    ),
    ...titledRows("History", note.history.length > 1 ? note.history : [], line),
    ...titledRows("Neighbours", note.neighbours, line),
    ...titledRows("Summaries over it", note.above),
  ];
}

/** @param {Screens["note"]} note @param {Frame} frame */
function noteButtons(note, frame) {
  const { line } = note;
  const subject = { ids: [idOf(line)], stamps: [note.stamp] };
  /** @param {string} label @param {string} key */
  const plain = (label, key) =>
    button(label, key, () => actAtOnce(frame.name, { name: label.toLowerCase(), ...subject }));
  if (line.redacted) return null;
  return buttons(
    stands(line) && button("Edit", "e", () => editNote(note, frame), "primary"),
    stands(line) && plain(line.pinned ? "Unpin" : "Pin", "p"),
    stands(line) ? plain("Retract", "x") : plain("Restore", "u"),
    canMove(frame) && button("Move…", "m", () => askToMove([note], frame)),
    canShare(frame) &&
      stands(line) &&
      button("Share…", "s", () => askToShare([note], frame).catch(toastFailure)),
    button("Redact…", "", () => redact(note, frame).catch(toastFailure), "danger"),
  );
}

/** Does for a highlighted row what the key does on its note's screen. @param {Place} place @param {string} key */
export async function pressOnNote(place, key) {
  const [note, frame] = await Promise.all([read("note", place), read("frame", place)]);
  const offered = !frame.readonly && note.line.kind === "note" && noteButtons(note, frame);
  if (offered)
    [...offered.querySelectorAll("button")].find((each) => each.dataset.key === key)?.click();
}

/** @param {Fields} details */
export function detailList(details) {
  const known = Object.entries(DETAILS).filter(([name]) => details[name]);
  const items = known.flatMap(([name, [label]]) => [
    element("dt", "", label),
    element("dd", "", element("bdi", "", details[name])),
  ]);
  return items.length > 0 && element("dl", "", ...items);
}

/** @param {Screens["note"]} note @param {Frame} frame */
async function redact({ line, stamp, history }, frame) {
  const { versions, copies, teams } = await read("erasure", placeOf(frame.name, line.first));
  const identical = counted(copies.length, "identical copy", "identical copies");
  const also = copies.length ? ` So is that of ${identical}: #${copies.join(", #")}.` : "";
  const others = history.filter((each) => each.first !== line.first && !each.redacted);
  const submit = () => act(frame.name, { name: "redact", ids: [idOf(line)], stamps: [stamp] });
  openDialog(
    {
      title: `Erase ${nameOf(frame.name, line.first)} for good?`,
      verb: "Erase",
      isDangerous: true,
      submit,
      subject: { frame, quotes: (id) => history.some((each) => each.first === id) },
    },
    element("div", "side", prose(line.text)),
    quiet(`Its text is erased here and on every synced machine.${also} This cannot be undone.`),
    ...teams.map((name) => notice(`${name} has it, so a push erases it for every member.`)),
    versions > 0 && quiet("Its other versions are erased with it. memo redact --only keeps them."),
    ...others.map((each) => element("div", "side", prose(each.text))),
  );
}
