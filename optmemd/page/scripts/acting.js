import { messageOf } from "./dom.js";
import { go } from "./place.js";
import { sendAction } from "./server.js";
import { toast } from "./toast.js";

/**
 * Runs the command, says what it said, and has the screen read again.
 * @param {string} memory @param {Action} action
 * @param {(done: Done) => Place | undefined} [destination]
 */
export async function act(memory, action, destination) {
  try {
    const done = await sendAction(memory, action);
    const place = destination?.(done);
    if (place) go(place);
    toast(done.message);
  } finally {
    announceChange();
  }
}

/** For a button with no dialog to show a refusal in. @param {string} memory @param {Action} action */
export const actAtOnce = (memory, action) =>
  act(memory, action).catch((error) => toast(messageOf(error)));

export const announceChange = () => dispatchEvent(new Event("memorychange"));
