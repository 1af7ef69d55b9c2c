import { toast } from "./acting.js";
import { button, buttons, element, messageOf, notice } from "./dom.js";
import { isGone } from "./server.js";
import { read } from "./source.js";

/**
 * @typedef {object} Subject
 * @property {Frame} frame as the dialog last saw it
 * @property {(id: number) => boolean} quotes whether the dialog may hold that note's words
 */

/** @type {WeakMap<Element, Subject>} */
const subjects = new WeakMap();

export const closeDialog = () => document.querySelector("dialog")?.close();

export const hasDialog = () => Boolean(document.querySelector("dialog[open]"));

/** Erased text must not live on in a dialog. An editor sees to that itself. */
export async function closeDialogIfErased() {
  const dialog = document.querySelector("dialog");
  const subject = dialog && subjects.get(dialog);
  if (!subject || dialog.querySelector("form")?.ariaBusy) return;
  const { frame, quotes } = subject;
  const isErased = await read("frame", { memory: frame.name, view: "" }).then((now) => {
    subject.frame = now;
    return now.erased.some((id) => quotes(id) && !frame.erased.includes(id));
  }, isGone);
  if (!isErased || !dialog.open) return;
  dialog.close();
  toast("That text was erased meanwhile.");
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} verb
 * @property {() => Promise<unknown>} submit The dialog stays open for as long as this fails.
 * @property {boolean} [isDangerous]
 * @property {Subject} [subject]
 * @property {() => void} [onClose] For an editor, whose closing cancels nothing.
 */

/** @param {Question} question @param {...Child} body */
export function openDialog({ title, verb, isDangerous, submit, subject, onClose }, ...body) {
  if (hasDialog()) return;
  const problem = Object.assign(notice(""), { hidden: true, role: "alert" });
  const confirm = element("button", isDangerous ? "danger" : "primary", verb);
  const dialog = Object.assign(element("dialog", ""), { ariaLabel: title });
  const cancel = button(onClose ? "Close" : "Cancel", "", () => dialog.close());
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
    if (dialog.open) await closeDialogIfErased();
  };
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    const isInAField = event.target instanceof Element && event.target.matches("textarea, select");
    if (isInAField || event.repeat) event.preventDefault(); // a held key would pass a warning unread
    if (isInAField && !event.repeat) form.requestSubmit();
  };
  if (subject) subjects.set(dialog, subject);
  dialog.onclose = () => {
    dialog.remove();
    onClose?.();
  };
  document.body.appendChild(dialog).showModal();
}
