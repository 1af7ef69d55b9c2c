// The dialog in which a note or a summary is written.
import { act, toast } from "./acting.js";
import { closeDialog, hasDialog, openDialog } from "./dialogs.js";
import { button, byId, element, labelled, messageOf, notice, number, prose, quiet } from "./dom.js";
import {
  catchUp,
  changesIn,
  drafts,
  dropErasedWords,
  fieldsOf,
  isWorthKeeping,
  storeDrafts,
  wordsIn,
} from "./drafts.js";
import { idOf, inWords, memoryOf, nameOf } from "./place.js";
import { hasChangedMeanwhile } from "./server.js";

const SECRET_FLAG = "add --allow-secret";

/** @type {Record<string, string>} */
const EXPLANATIONS = {
  note: "One lasting fact, which is clear without the notes around it.",
  amend: "A new text or last day is saved as a new note. The old one stays in the history.",
  rewrite: "Sum up its parts. The summaries over it are dropped, to be written again.",
  resolve: "Your text replaces all of its versions, on every machine.",
};

/** Each detail's label, and an example. @type {Record<string, [string, string]>} */
export const DETAILS = {
  when: ["Cues", "deploy to staging; the tunnel is down"],
  files: ["Files", "migrations/*.sql"],
  before: ["Commands", "terraform apply"],
  until: ["Last day", ""],
};

/** @type {{draft: Draft, refresh: (remark: Node) => void} | null} */
let editing = null;

/**
 * Goes on with the draft that this subject has, if any.
 * @param {Frame} frame @param {string} title @param {Action} action @param {Fields} original
 * @param {number[][]} ranges of the notes that `original` may quote
 * @param {(typed: Fields) => void} [suggest]
 */
export function edit(
  { name: memory, most_bytes, erased },
  title,
  action,
  original,
  ranges,
  suggest,
) {
  if (hasDialog()) return;
  const key = [memory, action.name, ...action.ids].join(" ");
  const quoted = { ranges, erased, text: wordsIn(original) };
  const typed = { ...original };
  const draft = drafts.get(key) ?? {
    key,
    memory,
    title,
    most_bytes,
    action,
    original,
    typed,
    quoted,
  };
  suggest?.(draft.typed);
  openEditor(draft);
}

/** @param {Frame} frame */
export function addNote(frame) {
  const action = { name: "note", ids: [], stamps: [] };
  edit(frame, `New note in ${inWords(frame.name)}`, action, fieldsOf(), []);
}

/** @param {Screens["note"]} note @param {Frame} frame @param {string} [cue] one more, to begin with */
export function editNote(note, frame, cue) {
  const { line, stamp } = note;
  const title = `Edit ${nameOf(memoryOf(line), line.first)}`;
  const action = { name: "amend", ids: [idOf(line)], stamps: [stamp] };
  edit(frame, title, action, fieldsOf(note), [[line.first, line.first]], (typed) => {
    if (cue && !typed.when.includes(cue)) typed.when = [typed.when, cue].filter(Boolean).join("; ");
  });
  if (cue) document.querySelector(/** @type {"input"} */ ("dialog [name=when]"))?.focus();
}

/** Stores them, and lists those that are not open. */
export function showDrafts() {
  const closed = [...drafts.values()].filter((draft) => draft !== editing?.draft);
  for (const draft of closed) if (!isWorthKeeping(draft)) drafts.delete(draft.key);
  storeDrafts();
  const banners = closed.filter(isWorthKeeping).map((draft) => {
    const discard = () => {
      drafts.delete(draft.key);
      showDrafts();
    };
    return element(
      "p",
      "draft",
      element("span", "", `Not saved yet: ${draft.title}`),
      button("Continue", "", () => hasDialog() || openEditor(draft)),
      button("Discard", "", discard),
    );
  });
  byId("drafts").replaceChildren(...banners);
}

/** Erased text must not live on in a draft, nor be saved again from there. */
export async function clearDraftsOfErased() {
  for (const draft of drafts.values()) {
    if (!(await dropErasedWords(draft))) continue;
    if (editing?.draft === draft) {
      editing.refresh(notice("That text was erased meanwhile. Your own words are kept."));
      if (!isWorthKeeping(draft)) {
        closeDialog();
        toast("That text was erased meanwhile.");
      }
    }
    showDrafts();
  }
}

/** @param {string} name */
function controlFor(name) {
  if (name === "text")
    return Object.assign(element("textarea", ""), {
      name,
      rows: 3,
      dir: "auto",
      ariaLabel: "Text",
    });
  const [type, placeholder] = [name === "until" ? "date" : "text", `e.g. ${DETAILS[name][1]}`];
  return Object.assign(element("input", ""), { name, type, placeholder, autocomplete: "off" });
}

/** @param {Draft} draft */
function openEditor(draft) {
  const controls = Object.keys(draft.typed).map(controlFor);
  const [size, meanwhile] = [quiet(), element("div", "")];
  const allowSecret = Object.assign(element("input", ""), { type: "checkbox" });
  const override = element("label", "", allowSecret, " This is no secret");
  override.hidden = true;
  const measure = () => {
    const bytes = new TextEncoder().encode(draft.typed.text).length;
    size.textContent = `${number(bytes)} of ${draft.most_bytes} bytes. Enter saves.`;
    size.classList.toggle("danger", bytes > draft.most_bytes);
    showDrafts();
  };
  /** @param {Node} remark */
  const refresh = (remark) => {
    for (const control of controls) control.value = draft.typed[control.name];
    meanwhile.replaceChildren(remark);
    measure();
  };
  for (const control of controls) {
    control.oninput = () => {
      draft.typed[control.name] = control.value.replace(/\s*\n\s*/g, " ").trim();
      measure();
    };
  }
  const submit = async () => {
    try {
      await saveDraft(draft, allowSecret.checked);
    } catch (error) {
      if (hasChangedMeanwhile(error)) refresh(adviceOn(await catchUp(draft), draft));
      if (messageOf(error).includes(SECRET_FLAG)) override.hidden = false;
      throw new Error(messageOf(error).replace(SECRET_FLAG, "tick the box"));
    }
  };
  const onClose = () => {
    if (editing?.refresh === refresh) editing = null;
    showDrafts();
  };
  drafts.set(draft.key, draft);
  editing = { draft, refresh };
  const isOrphan = draft.action.name === "note" && !draft.key.endsWith(" note");
  refresh(isOrphan ? adviceOn(null, draft) : element("span", ""));
  const [text, ...details] = controls;
  const fields = details.map((each) => labelled(DETAILS[each.name][0], each, each.name));
  openDialog(
    { title: draft.title, verb: "Save", submit, onClose },
    quiet(EXPLANATIONS[draft.action.name]),
    text,
    size,
    fields.length > 0 && element("div", "fields", ...fields),
    fields.length > 0 &&
      quiet("Each of these brings the note back. Put a semicolon between several."),
    override,
    meanwhile,
  );
  text.setSelectionRange(text.value.length, text.value.length);
}

/** @param {Draft} draft @param {boolean} allow_secret */
async function saveDraft(draft, allow_secret) {
  const { memory, action, typed, original } = draft;
  if (!isWorthKeeping(draft) && original.text && action.name !== "resolve")
    return toast("Nothing was changed.");
  const { text: _, ...details } = changesIn(draft);
  await act(memory, { ...action, text: typed.text, details, allow_secret });
  drafts.delete(draft.key);
  showDrafts();
}

/** @param {string | null} now what stands in place of the draft's subject @param {Draft} draft */
function adviceOn(now, draft) {
  const advice =
    now === null
      ? `Nothing is left to replace. Save again to add your text to ${inWords(draft.memory)} as a new note.`
      : "It now reads as below. Save again to replace that.";
  return element("div", "side", quiet(advice), now && prose(now));
}
