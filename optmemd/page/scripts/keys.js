import { byId } from "./dom.js";
import { clearToast } from "./toast.js";

/** The rows and cards that j and k stop at. @returns {HTMLElement[]} */
export const steps = () => [...byId("panel").querySelectorAll(/** @type {"a"} */ ("[data-step]"))];

/** @param {Element | null | undefined} from @param {number} direction */
export function stepFrom(from, direction) {
  const all = steps();
  const at = all.findIndex((each) => each.isSameNode(from ?? null));
  const firstInSight = all.find((each) => each.getBoundingClientRect().top >= 0);
  (at < 0 ? firstInSight : all[at + direction])?.focus();
}

/** In the card that has the focus, if the screen has such cards. @param {string} key @param {Element | null} step */
function buttonFor(key, step) {
  const panel = byId("panel");
  if (panel.ariaBusy) return undefined; // these are still the buttons of the place before
  const within = steps().some((each) => each.matches(".card")) ? step : panel;
  const inReach = [
    ...(within?.querySelectorAll("button") ?? []),
    ...panel.querySelectorAll(/** @type {"button"} */ ("[data-anywhere]")),
  ];
  return inReach.find((each) => each.dataset.key === key);
}

/** A letter presses the button that shows it. */
export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const target = event.target instanceof HTMLElement ? event.target : document.body;
    const isTyping = target.matches("input[type=search], textarea, select");
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
      return;
    if (event.key === "Escape") clearToast();
    if (isTyping) {
      if (event.key === "ArrowDown" && target === byId("query")) stepFrom(null, 1);
      else if (event.key === "Escape") byId("panel").focus({ preventScroll: true });
      else return;
      return event.preventDefault();
    }
    const step = target.closest("[data-step]");
    const keyed = buttonFor(event.key, step);
    if (event.key === "/") byId("query").select();
    else if (event.key === "j" || event.key === "k") stepFrom(step, event.key === "j" ? 1 : -1);
    else if (keyed && !event.repeat) keyed.click();
    else return;
    event.preventDefault();
  });
}

/**
 * Replaces the children of `parent`, and gives the focus to what takes the focused one's place.
 * @param {HTMLElement} parent @param {(Node | string)[]} children
 */
export function redraw(parent, children) {
  /** @returns {HTMLElement[]} */
  const focusable = () => [
    ...parent.querySelectorAll(/** @type {"a"} */ ("a, button, [data-step]")),
  ];
  /** @param {HTMLElement} node */
  const identity = (node) =>
    node.dataset.step ?? node.dataset.key ?? node.getAttribute("href") ?? node.textContent;
  const active = document.activeElement;
  const focused = active instanceof HTMLElement && active !== parent && parent.contains(active);
  const before = focused ? (active.closest("section[data-step]") ?? active) : null;
  const position = steps().findIndex((each) => each.isSameNode(before));
  parent.replaceChildren(...children);
  if (!(before instanceof HTMLElement)) return;
  const same = focusable().find((each) => identity(each) === identity(before));
  const next = position < 0 ? null : (steps()[position] ?? steps().at(-1));
  (same ?? next)?.focus({ preventScroll: Boolean(same) });
}
