import { messageOf, toast } from "./dom.js";
import { sendAction } from "./server.js";

/**
 * Runs the command, says what it said, and has the screen read again.
 * @param {string} memory @param {Action} action
 */
export async function act(memory, action) {
  try {
    const done = await sendAction(memory, action);
    toast(done.message);
    return done;
  } finally {
    dispatchEvent(new Event("memorychange"));
  }
}

/** For a button with no dialog to show a refusal in. @param {string} memory @param {Action} action */
export const actAtOnce = (memory, action) =>
  act(memory, action).catch((error) => toast(messageOf(error)));
