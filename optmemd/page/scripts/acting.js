// Sends an action, and shows what came of it.
import { anywhere, button, byId, element, messageOf, present } from "./dom.js";
import { currentPlace, go, placeOf } from "./place.js";
import { sendAction } from "./server.js";

const MS_FOR_A_LINE = 6000;
const toasted = { timer: 0, address: "" };

/** Runs the command, and has the screen read again. @param {string} memory @param {Action} action */
export async function act(memory, action) {
  try {
    const { message, ids, undo } = await sendAction(memory, action);
    const { view } = currentPlace();
    const isMove = action.name === "move";
    const followsTheNote = isMove ? view === "note" : view !== "trial";
    if (ids?.length === 1 && followsTheNote) go(placeOf(action.choice ?? memory, ids[0]));
    toast(message, undo);
  } finally {
    announceChange();
  }
}

/** For a button with no dialog to show a refusal in. @param {string} memory @param {Action} action */
export const actAtOnce = (memory, action) => act(memory, action).catch(toastFailure);

export const announceChange = () => dispatchEvent(new Event("memorychange"));

/** One that offers an undo stays until it is closed. @param {string} message @param {Done["undo"]} [undo] */
export function toast(message, undo) {
  const takeBack = () => {
    clearToast();
    if (undo) actAtOnce(...undo);
  };
  byId("toast").replaceChildren(
    ...present([
      element("span", "", message),
      undo && anywhere(button("Undo", "u", takeBack, "plain")),
      button("Close", "", clearToast, "plain"),
    ]),
  );
  clearTimeout(toasted.timer);
  if (!undo) toasted.timer = setTimeout(clearToast, MS_FOR_A_LINE * message.split("\n").length);
  toasted.address = location.hash;
}

/** @param {unknown} error */
export const toastFailure = (error) => toast(messageOf(error));

export const clearToast = () => byId("toast").replaceChildren();

/** A message belongs to the place where it was given. */
export function leaveToastBehind() {
  if (toasted.address !== location.hash) clearToast();
}
