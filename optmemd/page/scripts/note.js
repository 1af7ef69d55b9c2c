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
} from "./dom.js";
import { GLOBAL, idOf, link, memoryOf, nameOf, placeOf, TEAM } from "./place.js";
import { stands, tagsOf, titledRows, wording } from "./rows.js";
import { read } from "./source.js";
import { toast } from "./toast.js";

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
  const others = frame.memories.length > 1 && !frame.name.endsWith(TEAM);
  return buttons(
    stands(line) && button("Amend", "e", () => amend(note, frame), "primary"),
    stands(line) && plain(line.pinned ? "Unpin" : "Pin", "p"),
    stands(line) ? plain("Retract", "x") : plain("Restore", "u"),
    others && button("Move…", "m", () => move(note, frame)),
    button(
      "Redact…",
      "",
      () => redact(note, frame).catch((error) => toast(messageOf(error))),
      "danger",
    ),
  );
}

/** @param {Screens["note"]} note @param {Frame} frame */
function amend(note, frame) {
  let [target, isWithdrawn] = [note, false];
  const here = frame.name === GLOBAL ? "the global memory" : frame.name;
  openEditor({
    title: `Amend ${nameOf(frame.name, note.line.first)}`,
    explanation: "This saves a new note in its place. The old one stays in the history.",
    ifNothingStands: `Save again to add your text to ${here} as a new note.`,
    text: note.line.text,
    frame,
    quotes: (id) => id === note.line.first || id === target.line.first,
    save(text, allow_secret) {
      const memory = memoryOf(target.line);
      const action = isWithdrawn
        ? { name: "note", ids: [], stamps: [] }
        : { name: "amend", ids: [idOf(target.line)], stamps: [target.stamp] };
      return act(memory, { ...action, text, allow_secret }, (done) =>
        placeOf(memory, done.result.id ?? 0),
      );
    },
    async lookAgain() {
      const now = await read("note", placeOf(memoryOf(target.line), target.line.first));
      const latest = now.latest.at(-1);
      isWithdrawn = latest === undefined;
      if (latest === undefined) return null;
      target = await read("note", placeOf(memoryOf(now.line), latest));
      return target.line.text;
    },
  });
}

/** @param {Screens["note"]} note @param {Frame} frame */
function move({ line, stamp }, frame) {
  const others = frame.memories.filter(({ name }) => name !== frame.name && !name.endsWith(TEAM));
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
  const submit = () => {
    const action = { name: "move", ids: [idOf(line)], stamps: [stamp], choice: choice.value };
    return act(frame.name, action, (done) => {
      const moved = done.result.notes?.find((each) => each.line.first === line.first);
      return moved && placeOf(action.choice, moved.to);
    });
  };
  const explanation = quiet("It goes there with its history, and is erased here.");
  openDialog(
    {
      title: `Move ${nameOf(frame.name, line.first)}`,
      verb: "Move",
      submit,
      frame,
      quotes: () => false,
    },
    explanation,
    choice,
    warning,
  );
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
      frame,
      quotes: (id) => history.some((each) => each.first === id),
    },
    element("div", "side", prose(line.text)),
    quiet(`Its text is erased here and on every synced machine.${also} This cannot be undone.`),
    ...teams.map((name) => notice(`${name} has it, so a push erases it for every member.`)),
    versions > 0 && quiet("Its other versions are erased with it. memo redact --only keeps them."),
    ...others.map((each) => element("div", "side", prose(each.text))),
  );
}
