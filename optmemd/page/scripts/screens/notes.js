// The list of notes, with its filters and its selection.
import { actAtOnce, toastFailure } from "../acting.js";
import { anywhere, button, counted, element, heading, keyHint, nothing, present } from "../dom.js";
import { currentPlace, GLOBAL, go, link } from "../place.js";
import { pager, row, rows, stands, withMarks } from "../rows.js";
import { snapshot } from "../source.js";
import { askToMove, askToShare, canMove, canShare, subjectOf } from "../transfers.js";
import { drawChart } from "./chart.js";

const FILTERS = ["period", "state", "author", "drifted", "text"];
const STATES = {
  "": "Any state",
  standing: "Standing",
  pinned: "Pinned",
  expiring: "With a last day",
  uncued: "Without cues",
  replaced: "Replaced",
  retracted: "Retracted",
  expired: "Expired",
  erased: "Erased or moved",
};
/** @type {Record<string, string>} */
const AUTHORS = { "": "Any author", page: "This page", import: "An import", other: "Any other" };

/** It holds only notes that are listed, and lasts while the list is the same. */
const selection = { list: "", ids: /** @type {Set<number>} */ (new Set()) };

/** The same node in every drawing, so that what is being typed stays. */
const textFilter = Object.assign(element("input", ""), {
  name: "text",
  type: "search",
  placeholder: "Containing… (Enter)",
  ariaLabel: "Containing",
  autocomplete: "off",
});

/** @param {Screens["notes"]} screen @param {Place} place @param {Frame} frame */
export function drawNotes({ total, lines, stamps, authors }, place, frame) {
  const list = JSON.stringify([frame.name, place]);
  if (selection.list !== list) {
    Object.assign(selection, { list, ids: new Set() });
    textFilter.value = place.text ?? "";
  }
  const isFiltered = FILTERS.some((name) => place[name]);
  const notes = lines.map((line, at) => ({ line, stamp: stamps[at] }));
  const listed = frame.readonly ? [rows(lines)] : selectable(notes, frame);
  for (const each of listed) withMarks(each, place.text?.split(/\s+/) ?? [], true);
  return [
    heading(
      place.period ? `Notes of ${place.period}` : "Notes",
      `${counted(total, "note")}, the newest first. `,
      isFiltered && link({ memory: place.memory, view: "notes" }, "", "Show all"),
    ),
    drawChart(frame, place),
    !snapshot && filterForm(place, authors, frame),
    ...(lines.length
      ? listed
      : [nothing(isFiltered ? "No note passes the filters." : "No notes.")]),
    pager(place, total),
  ];
}

/** @param {Place} place @param {string[]} authors @param {Frame} frame */
function filterForm(place, authors, frame) {
  /** @param {string} name @param {string} ariaLabel @param {string[][]} choices */
  const choice = (name, ariaLabel, choices) => {
    const options = choices.map(
      ([value, label]) => new Option(label, value, false, value === place[name]),
    );
    return Object.assign(element("select", "", ...options), { name, ariaLabel });
  };
  const names = [...new Set(["", ...authors, place.author ?? ""])];
  const byAuthor = names.map((name) => [name, Object.hasOwn(AUTHORS, name) ? AUTHORS[name] : name]);
  const drifted = Object.assign(element("input", ""), {
    name: "drifted",
    type: "checkbox",
    value: "1",
    checked: Boolean(place.drifted),
  });
  const form = element(
    "form",
    "filters",
    textFilter,
    choice("state", "State", Object.entries(STATES)),
    choice("author", "Author", byAuthor),
    frame.name !== GLOBAL && element("label", "", drifted, " Its code has vanished"),
  );
  form.onchange = form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const chosen = Object.fromEntries(
      [...new FormData(form)].map(([name, value]) => [name, `${value}`]),
    );
    if (form.isConnected) go({ ...currentPlace(), skip: "", drifted: "", ...chosen });
  };
  return form;
}

/** The rows, each with a box, under a bar that acts on those that are ticked. @param {Stamped[]} notes @param {Frame} frame */
function selectable(notes, frame) {
  const { ids } = selection;
  const usable = notes.filter(({ line }) => line.kind === "note" && !line.redacted);
  const every = Object.assign(element("input", ""), { type: "checkbox", name: "every" });
  const [count, offered] = [element("span", ""), element("div", "buttons")];
  const bar = element("div", "selection", element("label", "", every, count), offered);
  const boxes = usable.map(({ line }) =>
    Object.assign(element("input", ""), {
      type: "checkbox",
      name: `select ${line.first}`,
      ariaLabel: `Select note ${line.first}`,
      checked: ids.has(line.first),
    }),
  );
  const update = () => {
    const chosen = usable.filter((_, at) => boxes[at].checked);
    ids.clear();
    for (const { line } of chosen) ids.add(line.first);
    every.checked = chosen.length > 0 && chosen.length === usable.length;
    every.indeterminate = chosen.length > 0 && !every.checked;
    count.textContent = chosen.length ? `${chosen.length} selected` : "Select all on this page";
    bar.classList.toggle("in-use", chosen.length > 0);
    const hint = keyHint("Space selects a row, and Shift-click a range.");
    offered.replaceChildren(...(chosen.length ? selectionButtons(chosen, frame) : [hint]));
  };
  let anchor = 0;
  boxes.forEach((box, at) => {
    box.onclick = ({ shiftKey }) => {
      const range = shiftKey ? boxes.slice(Math.min(anchor, at), Math.max(anchor, at) + 1) : [];
      for (const each of range) each.checked = box.checked;
      anchor = at;
      update();
    };
  });
  every.onclick = () => {
    for (const box of boxes) box.checked = every.checked;
    update();
  };
  update();
  const list = element("div", "rows selectable");
  for (const note of notes)
    list.appendChild(row(note.line)).prepend(element("label", "tick", boxes[usable.indexOf(note)]));
  return [bar, list];
}

/** @param {Stamped[]} chosen @param {Frame} frame */
function selectionButtons(chosen, frame) {
  const standing = chosen.filter(({ line }) => stands(line));
  const retracted = chosen.filter(({ line }) => line.retracted);
  /** @param {string} verb @param {string} key @param {Stamped[]} notes @param {() => unknown} onclick */
  const offer = (verb, key, notes, onclick) => {
    const label = notes.length < chosen.length ? `${verb} ${notes.length}` : verb;
    const asks = verb === "Move" || verb === "Share";
    return notes.length > 0 && anywhere(button(asks ? `${label}…` : label, key, onclick));
  };
  /** @param {string} name @param {Stamped[]} notes */
  const atOnce = (name, notes) => () => {
    selection.ids.clear();
    return actAtOnce(frame.name, { name, ...subjectOf(notes) });
  };
  return present([
    offer("Retract", "x", standing, atOnce("retract", standing)),
    offer("Restore", "u", retracted, atOnce("restore", retracted)),
    canMove(frame) && offer("Move", "m", chosen, () => askToMove(chosen, frame)),
    canShare(frame) &&
      offer("Share", "s", standing, () => askToShare(standing, frame).catch(toastFailure)),
  ]);
}
