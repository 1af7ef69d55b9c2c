import { button, buttons, element, messageOf, notice, number, prose, quiet } from "./dom.js";
import { hasChangedMeanwhile, isGone } from "./server.js";
import { read } from "./source.js";
import { toast } from "./toast.js";

const SECRET_FLAG = "add --allow-secret";

/**
 * @typedef {object} Subject
 * @property {Frame} frame as the dialog last saw it
 * @property {(id: number) => boolean} quotes whether the dialog may hold that note's words
 * @property {() => boolean} [dropErased] Takes those words out. True if a draft is left.
 */

/** @type {WeakMap<Element, Subject>} */
const subjects = new WeakMap();

export const closeDialog = () => document.querySelector("dialog")?.close();

/** Erased text must not live on in a dialog, nor be saved again from there. */
export async function clearDialogIfErased() {
  const dialog = document.querySelector("dialog");
  const subject = dialog && subjects.get(dialog);
  if (!subject || dialog.querySelector("form")?.ariaBusy) return;
  const { frame, quotes } = subject;
  const isErased = await read("frame", { memory: frame.name, view: "" }).then((now) => {
    subject.frame = now;
    return now.erased.some((id) => quotes(id) && !frame.erased.includes(id));
  }, isGone);
  if (!isErased || !dialog.open || subject.dropErased?.()) return;
  dialog.close();
  toast("That text was erased meanwhile.");
}

/**
 * Stays open, with what was typed, for as long as `submit` fails.
 * @param {Subject & {title: string, verb: string, isDangerous?: boolean, submit: () => Promise<unknown>}} options
 * @param {...Child} body
 */
export function openDialog({ title, verb, isDangerous, submit, ...subject }, ...body) {
  if (document.querySelector("dialog[open]")) return;
  const problem = Object.assign(notice(""), { hidden: true, role: "alert" });
  const confirm = element("button", isDangerous ? "danger" : "primary", verb);
  const dialog = Object.assign(element("dialog", ""), { ariaLabel: title });
  const cancel = button("Cancel", "", () => dialog.close());
  cancel.autofocus = Boolean(isDangerous);
  const form = dialog.appendChild(
    element("form", "", element("h2", "", title), ...body, problem, buttons(cancel, confirm)),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      await submit();
      dialog.close();
    } catch (error) {
      Object.assign(problem, { textContent: messageOf(error), hidden: false });
    }
    form.ariaBusy = null;
    if (dialog.open) await clearDialogIfErased();
  };
  form.onkeydown = (event) => {
    const isInAField = event.target instanceof Element && event.target.matches("textarea, select");
    if (event.key !== "Enter" || event.isComposing || !isInAField) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit(); // a held key would pass a warning unread
  };
  subjects.set(dialog, subject);
  dialog.onclose = () => dialog.remove();
  document.body.appendChild(dialog).showModal();
}

/**
 * @typedef {object} Editor
 * @property {string} title
 * @property {string} explanation
 * @property {string} text
 * @property {boolean} [isADraft] The text is worth saving as it is.
 * @property {(text: string, allowSecret: boolean) => Promise<unknown>} save
 * @property {() => Promise<string | null>} lookAgain After a refusal: gives what stands now, if
 *   anything, and makes that what `save` replaces.
 * @property {string} [ifNothingStands] What saving again then does.
 */

/** Each run of the words of `erased` becomes an ellipsis. @param {string} draft @param {string} erased */
function withoutWordsOf(draft, erased) {
  /** @param {string} text */
  const piecesOf = (text) => [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)];
  const words = piecesOf(erased).flatMap((each) => (each.isWordLike ? [each.segment] : []));
  /** A long word counts even if something was typed onto it. @param {string} piece */
  const isErased = (piece) =>
    words.some((word) => piece === word || (word.length > 5 && piece.includes(word)));
  const kept = piecesOf(draft).map(({ segment }) => (isErased(segment) ? "…" : segment));
  return kept.join("").replace(/…(?:[^\p{L}\p{N}]*…)+/gu, "…");
}

/** @param {Editor & Subject} editor */
export function openEditor(editor) {
  const { title, explanation, text, isADraft, save, lookAgain, ...subject } = editor;
  const { ifNothingStands = "" } = editor;
  const mostBytes = subject.frame.most_bytes;
  let standing = isADraft ? null : text;
  const field = Object.assign(element("textarea", "", text), {
    rows: 4,
    dir: "auto",
    ariaLabel: "Text",
  });
  const [size, meanwhile] = [quiet(), element("div", "")];
  const allowSecret = Object.assign(element("input", ""), { type: "checkbox" });
  const override = Object.assign(element("label", "", allowSecret, " This is no secret"), {
    hidden: true,
  });
  const oneLine = () => field.value.replace(/\s*\n\s*/g, " ").trim();
  const measure = () => {
    const bytes = new TextEncoder().encode(oneLine()).length;
    size.textContent = `${number(bytes)} of ${mostBytes} bytes. Enter saves.`;
    size.classList.toggle("danger", bytes > mostBytes);
  };
  field.oninput = measure;
  let quoted = text;
  const dropErased = () => {
    field.value = withoutWordsOf(field.value, quoted);
    field.defaultValue = quoted = "";
    standing = null;
    meanwhile.replaceChildren(notice("That text was erased meanwhile. Your own words are kept."));
    measure();
    return /[\p{L}\p{N}]/u.test(field.value);
  };
  const submit = async () => {
    if (standing && oneLine() === standing) return toast("Nothing was changed.");
    try {
      await save(oneLine(), allowSecret.checked);
    } catch (error) {
      if (hasChangedMeanwhile(error)) {
        const now = await lookAgain();
        standing = null;
        const advice = now
          ? "It now reads as below. Save again to replace that."
          : `Nothing is left to replace. ${ifNothingStands}`;
        meanwhile.replaceChildren(element("div", "side", quiet(advice), now && prose(now)));
      }
      if (messageOf(error).includes(SECRET_FLAG)) override.hidden = false;
      throw new Error(messageOf(error).replace(SECRET_FLAG, "tick the box"));
    }
  };
  measure();
  const body = [quiet(explanation), field, size, override, meanwhile];
  openDialog({ title, verb: "Save", submit, dropErased, ...subject }, ...body);
  field.setSelectionRange(text.length, text.length);
}
