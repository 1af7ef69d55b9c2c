// The dialogs that take notes elsewhere: to another memory, or to the team.
import { act, toast } from "./acting.js";
import { openDialog } from "./dialogs.js";
import { counted, element, notice, prose, quiet } from "./dom.js";
import { GLOBAL, idOf, nameOf, TEAM } from "./place.js";
import { read } from "./source.js";

/** What a share does on the branch. @type {Record<string, string>} */
export const CHANGES = { add: "new", change: "changed", delete: "withdrawn", erase: "erased" };

/** @param {Stamped[]} notes */
export const subjectOf = (notes) => ({
  ids: notes.map(({ line }) => idOf(line)),
  stamps: notes.map(({ stamp }) => stamp),
});

/** @param {Frame} frame */
export const canMove = ({ name, memories }) => memories.length > 1 && !name.endsWith(TEAM);

/** @param {Frame} frame */
export const canShare = ({ name }) => name !== GLOBAL && !name.endsWith(TEAM);

/** @param {Stamped[]} notes @param {Frame} frame */
export function askToMove(notes, frame) {
  const others = frame.memories.filter(({ name }) => name !== frame.name && !name.endsWith(TEAM));
  const options = others.map(
    (each) => new Option(each.name === GLOBAL ? "Global memory" : each.name, each.name),
  );
  const choice = Object.assign(element("select", "", ...options), { ariaLabel: "Move to" });
  const isPrivate = frame.memories.some((each) => each.name === frame.name && each.private);
  const warning = notice(
    `${frame.name} is private, and that memory is not. What sync or a summarizer then takes from this machine, no undo brings back.`,
  );
  const warn = () => {
    warning.hidden = !isPrivate || others[choice.selectedIndex].private;
  };
  choice.onchange = warn;
  warn();
  const action = { name: "move", ...subjectOf(notes) };
  const submit = () =>
    act(frame.name, { ...action, choice: choice.value, is_warned: !warning.hidden });
  const what = notes.length > 1 ? counted(notes.length, "note") : nameOf(frame.name, action.ids[0]);
  openDialog(
    { title: `Move ${what}`, verb: "Move", submit },
    quiet("A note goes there with its history, and is erased here."),
    choice,
    warning,
  );
}

/** Without notes, it shares the corrections that wait. @param {Stamped[]} notes @param {Frame} frame */
export async function askToShare(notes, frame) {
  const { ids, stamps } = subjectOf(notes);
  const look = () => read("sharing", { memory: frame.name, view: "", ids: ids.join(" ") });
  let preview = await look();
  if (!preview.changes.length)
    return toast([`Nothing is new to ${preview.remote}.`, ...preview.notices].join("\n"));
  const shown = element("div", "", ...previewOf(preview));
  const submit = async () => {
    try {
      await act(frame.name, { name: "share", ids, stamps, choice: preview.stamp });
    } catch (error) {
      preview = await look();
      shown.replaceChildren(...previewOf(preview));
      throw error;
    }
  };
  const subject = { frame, quotes: () => true };
  openDialog(
    { title: "Share with the team?", verb: "Publish", isDangerous: true, submit, subject },
    shown,
    notice("This cannot be undone."),
  );
}

/** @param {Screens["sharing"]} preview */
function previewOf({ changes, notices }) {
  const sides = changes.map(({ action, id, text, fields, replaces }) =>
    element(
      "div",
      "side",
      quiet(id && `#${id}, `, CHANGES[action], replaces && `, in place of #${replaces}`),
      prose(action === "erase" ? "A redacted text. Only its hash is sent." : (text ?? "")),
      ...Object.entries(fields).map(([name, value]) => quiet(`${name}: ${value}`)),
    ),
  );
  return [
    quiet(`This publishes ${counted(changes.length, "change")}, and nothing else.`),
    element("div", "preview", ...sides),
    ...notices.map((text) => element("p", "text", text)),
  ];
}
