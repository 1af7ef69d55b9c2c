import { act, actAtOnce } from "./acting.js";
import { openDialog, openEditor } from "./dialogs.js";
import {
  button,
  buttons,
  counted,
  element,
  heading,
  messageOf,
  notice,
  prose,
  quiet,
  toast,
} from "./dom.js";
import { GLOBAL, go, idOf, link, nameOf, placeOf } from "./place.js";
import { stands, tagsOf, titledRows, wording } from "./rows.js";
import { read } from "./source.js";

/** @param {Screens["note"]} note @param {Place} place @param {Frame} frame */
export function drawNote(note, place, frame) {
  const { line, origin } = note;
  const day =
    line.date && link({ memory: frame.name, view: "notes", period: line.date }, "", line.date);
  return [
    heading(`Note ${nameOf(frame.name, line.first)}`, day),
    element(
      "section",
      "card",
      prose(...wording(line)),
      element("p", "", ...tagsOf(line)),
      quiet(origin ? `Origin: ${origin}` : "Its origin is not known."),
      !frame.readonly && line.kind === "note" && noteButtons(note, place, frame),
    ),
    ...titledRows("History", note.history.length > 1 ? note.history : [], line),
    ...titledRows("Neighbours", note.neighbours, line),
    ...titledRows("Summaries over it", note.above),
  ];
}

/** @param {Screens["note"]} note @param {Place} place @param {Frame} frame */
function noteButtons(note, place, frame) {
  const { line } = note;
  const subject = { ids: [idOf(line)], stamps: [note.stamp] };
  /** @param {string} label @param {string} key */
  const plain = (label, key) =>
    button(label, key, () => actAtOnce(frame.name, { name: label.toLowerCase(), ...subject }));
  if (line.redacted) return null;
  const others = frame.memories.length > 1;
  return buttons(
    stands(line) && button("Amend", "e", () => amend(note, frame), "primary"),
    stands(line) && plain(line.pinned ? "Unpin" : "Pin", "p"),
    stands(line) ? plain("Retract", "x") : plain("Restore", "u"),
    others && button("Move…", "m", () => move(note, frame)),
    button(
      "Redact…",
      "",
      () => redact(note, place).catch((error) => toast(messageOf(error))),
      "danger",
    ),
  );
}

/** @param {Screens["note"]} note @param {Frame} frame */
function amend(note, { name: memory, most_bytes }) {
  let target = note;
  openEditor({
    title: `Amend ${nameOf(memory, note.line.first)}`,
    explanation: "This saves a new note in its place. The old one stays in the history.",
    text: note.line.text,
    mostBytes: most_bytes,
    async save(text, allow_secret) {
      const subject = { ids: [idOf(target.line)], stamps: [target.stamp] };
      const done = await act(memory, { name: "amend", ...subject, text, allow_secret });
      go(placeOf(memory, done.result.id ?? 0));
    },
    async lookAgain() {
      const latest = (await read("note", placeOf(memory, target.line.first))).latest.at(-1);
      if (latest === undefined) return null;
      target = await read("note", placeOf(memory, latest));
      return target.line.text;
    },
  });
}

/** @param {Screens["note"]} note @param {Frame} frame */
function move({ line, stamp }, frame) {
  const others = frame.memories.filter((each) => each.name !== frame.name);
  const options = others.map(
    (each) => new Option(each.name === GLOBAL ? "Global memory" : each.name, each.name),
  );
  const choice = Object.assign(element("select", "", ...options), { ariaLabel: "Move to" });
  const isPrivate = frame.memories.some((each) => each.name === frame.name && each.private);
  const warning = notice(`${frame.name} is private, and that memory is not.`);
  const warn = () => {
    warning.hidden = !isPrivate || others[choice.selectedIndex].private;
  };
  choice.onchange = warn;
  warn();
  const submit = async () => {
    const done = await act(frame.name, {
      name: "move",
      ids: [idOf(line)],
      stamps: [stamp],
      choice: choice.value,
    });
    const moved = done.result.notes?.find((each) => each.line.first === line.first);
    if (moved) go(placeOf(choice.value, moved.to));
  };
  const explanation = quiet("It goes there with its history, and is erased here.");
  openDialog(
    { title: `Move ${nameOf(frame.name, line.first)}`, verb: "Move", submit },
    explanation,
    choice,
    warning,
  );
}

/** @param {Screens["note"]} note @param {Place} place */
async function redact({ line, stamp, history }, place) {
  const copies = (await read("erasure", place)).copies.length - 1;
  const also =
    copies > 0 ? ` So is that of ${counted(copies, "identical copy", "identical copies")}.` : "";
  const submit = () => act(place.memory, { name: "redact", ids: [idOf(line)], stamps: [stamp] });
  openDialog(
    {
      title: `Erase ${nameOf(place.memory, line.first)} for good?`,
      verb: "Erase",
      isDangerous: true,
      submit,
    },
    element("div", "side", prose(line.text)),
    quiet(`Its text is erased here and on every synced machine.${also} This cannot be undone.`),
    history.length > 1 &&
      quiet("Its earlier and later versions are other notes, and keep their text."),
  );
}
