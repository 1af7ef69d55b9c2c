import { button, buttons, element, messageOf, notice, number, prose, quiet } from "./dom.js";
import { Refusal } from "./server.js";

/**
 * Stays open, with what was typed, for as long as `submit` fails.
 * @param {{title: string, verb: string, isDangerous?: boolean, submit: () => Promise<unknown>}} options
 * @param {...Child} body
 */
export function openDialog({ title, verb, isDangerous, submit }, ...body) {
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
  };
  dialog.onclose = () => dialog.remove();
  document.body.appendChild(dialog).showModal();
}

/**
 * @typedef {object} Editor
 * @property {string} title
 * @property {string} explanation
 * @property {string} text
 * @property {number} mostBytes
 * @property {(text: string, allowSecret: boolean) => Promise<unknown>} save
 * @property {() => Promise<string | null>} lookAgain After a refusal: gives what stands now, if
 *   anything, and makes that what `save` replaces.
 */

/** @param {Editor} editor */
export function openEditor({ title, explanation, text, mostBytes, save, lookAgain }) {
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
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    field.form?.requestSubmit();
  };
  const submit = () =>
    save(oneLine(), allowSecret.checked).catch(async (error) => {
      if (messageOf(error).includes("--allow-secret")) override.hidden = false;
      if (error instanceof Refusal && error.status === 409) {
        const now = await lookAgain();
        const advice = now
          ? "It now reads as below. Save again to replace that."
          : "Nothing is left to replace.";
        meanwhile.replaceChildren(element("div", "side", quiet(advice), now && prose(now)));
      }
      throw error;
    });
  measure();
  openDialog({ title, verb: "Save", submit }, quiet(explanation), field, size, override, meanwhile);
  field.setSelectionRange(text.length, text.length);
}
