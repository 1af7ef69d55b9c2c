// Tries a prompt on the hook. The prompt stays out of the address, and so out of the history.
import { announceChange, toastFailure } from "../acting.js";
import { button, element, heading, nothing, notice, quiet } from "../dom.js";
import { editNote } from "../editor.js";
import { GLOBAL, idOf, memoryOf, nameOf, placeOf } from "../place.js";
import { row, stands, withMarks } from "../rows.js";
import { read } from "../source.js";
import { detailList } from "./note.js";

const MOST_MISSED = 5; // of each memory
const LONGEST_QUERY = 2000;
const LONGEST_CUE = 120;

/** @typedef {{prompt: string, found: Screens["trial"], others: Line[]} | null} Trial */

const tried = { prompt: "", lookup: "" };

// The same nodes in every drawing, so that what is being typed stays.
const promptBox = Object.assign(element("textarea", ""), {
  name: "prompt",
  dir: "auto",
  ariaLabel: "Prompt",
  placeholder: "What you would ask an agent",
});
const lookupBox = Object.assign(element("input", ""), {
  name: "lookup",
  type: "search",
  ariaLabel: "Find the missing note",
  placeholder: "Find the missing note by its own words",
  autocomplete: "off",
});
const promptForm = element("form", "prompt", promptBox, element("button", "primary", "Try"));
const lookupForm = element("form", "filters", lookupBox);

promptBox.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  promptForm.requestSubmit();
};
promptForm.onsubmit = lookupForm.onsubmit = (event) => {
  event.preventDefault();
  if (promptBox.value.trim() !== tried.prompt) lookupBox.value = "";
  Object.assign(tried, { prompt: promptBox.value.trim(), lookup: lookupBox.value.trim() });
  announceChange();
};

/** @param {Line} line */
const fullName = (line) => nameOf(memoryOf(line), idOf(line));

/** @param {Place} place @returns {Promise<Trial>} */
export async function readTrial(place) {
  const { prompt, lookup } = tried;
  if (!prompt) return null;
  const [found, searched] = await Promise.all([
    read("trial", place, { prompt }),
    read("search", place, { q: (lookup || prompt).slice(0, LONGEST_QUERY) }),
  ]).catch((error) => {
    tried.prompt = ""; // so that the box comes back, with its text
    toastFailure(error);
    return [];
  });
  if (!found || !searched) return null;
  const brought = new Set(found.notes.map(({ line }) => fullName(line)));
  const others = searched.groups.flatMap(({ lines }) =>
    lines.filter((line) => stands(line) && !brought.has(fullName(line))).slice(0, MOST_MISSED),
  );
  return { prompt, found, others };
}

/** @param {Trial} trial @param {Place} _place @param {Frame} frame */
export function drawTrial(trial, _place, frame) {
  const top = [
    heading(
      "Try a prompt",
      `What the hook would bring ${frame.name === GLOBAL ? "outside a project" : `in ${frame.name}`}, to a session that has no note yet. Nothing is recorded.`,
    ),
    promptForm,
  ];
  if (!trial) return top;
  const { prompt, found, others } = trial;
  const how = `by words${found.with_meaning ? " and meaning" : ""}`;
  const missed = others.map((line) => {
    const mend = button(
      "Add as its cue…",
      "",
      () => addCue(line, prompt).catch(toastFailure),
      "small",
    );
    return row(line, !frame.readonly && element("p", "", mend));
  });
  return [
    ...top,
    found.is_off && notice("The setting hooks.prompt is false, so agents do not get these."),
    element("h3", "", `It would bring, ${how}`),
    found.notes.length
      ? element("div", "rows brought", ...found.notes.map(broughtRow))
      : nothing("No note."),
    found.more.length > 0 &&
      quiet(`These would only be named, for lack of room: #${found.more.join(" #")}`),
    element("h3", "", "Is a note missing? Give it this prompt as a cue"),
    lookupForm,
    missed.length > 0 && element("div", "rows missed", ...missed),
  ];
}

/** @param {Screens["trial"]["notes"][number]} note */
function broughtRow({ line, words, details }) {
  const cues = details.when ? "its cues, " : "";
  const why = words.length
    ? `For: ${words.join(", ")}`
    : `For ${cues}its meaning, or because it belongs to a note that matched.`;
  return withMarks(row(line, quiet(why), detailList({ when: details.when })), words);
}

/** @param {Line} line @param {string} prompt */
async function addCue(line, prompt) {
  const place = placeOf(memoryOf(line), line.first);
  const [note, frame] = await Promise.all([read("note", place), read("frame", place)]);
  const cue = [...prompt.replace(/[\s;]+/g, " ")].slice(0, LONGEST_CUE).join("");
  editNote(note, frame, cue.trim());
}
