import { button, byId, element } from "./dom.js";

const MS_FOR_A_LINE = 6000;
const toasted = { timer: 0, address: "" };

/** @param {string} message */
export function toast(message) {
  const close = button("Close", "", clearToast, "plain");
  byId("toast").replaceChildren(element("span", "", message), close);
  clearTimeout(toasted.timer);
  toasted.timer = setTimeout(clearToast, MS_FOR_A_LINE * message.split("\n").length);
  toasted.address = location.hash;
}

export const clearToast = () => byId("toast").replaceChildren();

/** A message belongs to the place where it was given. */
export function leaveToastBehind() {
  if (toasted.address !== location.hash) clearToast();
}
