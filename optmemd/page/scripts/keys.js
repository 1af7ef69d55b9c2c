// The keyboard and the focus. A key acts only on what is highlighted and in sight.
import { clearToast } from "./acting.js";
import { hasDialog } from "./dialogs.js";
import { byId } from "./dom.js";
import { placeAt } from "./place.js";

const KEYS_OF_A_NOTE = ["e", "p", "x", "u", "m", "s"];

/** The rows and cards that j and k stop at. @returns {HTMLElement[]} */
export const steps = () => [...byId("panel").querySelectorAll(/** @type {"a"} */ ("[data-step]"))];

/** Half of it at least, or it fills half of the window. @param {Element} node */
function isInSight(node) {
  const { top, bottom, height } = node.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height, innerHeight) / 2;
}

/** @param {Element | null | undefined} from @param {number} direction */
export function stepFrom(from, direction) {
  const all = steps();
  const at = all.findIndex((each) => each.isSameNode(from ?? null));
  const firstInSight = all.find((each) => each.getBoundingClientRect().top >= 0 || isInSight(each));
  (at < 0 ? firstInSight : all[at + direction])?.focus();
}

/** @param {Element | null} within @param {string} key */
const buttonIn = (within, key, selector = "button") =>
  [...(within?.querySelectorAll(/** @type {"button"} */ (selector)) ?? [])].find(
    (each) => each.dataset.key === key,
  );

/**
 * What a key does now, if anything. Where its subject is out of sight, it only shows one.
 * @param {string} key @param {Element | null} step @param {(place: Place, key: string) => void} onNote
 */
function effectOf(key, step, onNote) {
  const panel = byId("panel");
  if (panel.ariaBusy) return null; // these are still the buttons of the place before
  const scope = step ?? (steps().some((each) => each.matches(".card")) ? null : panel);
  const own = buttonIn(scope, key, "button:not([data-anywhere])");
  const free =
    buttonIn(byId("toast"), key) ?? (!own && buttonIn(document.body, key, "[data-anywhere]"));
  if (free) return () => free.click();
  if (own && !step) return () => (isInSight(own) ? own.click() : scrollTo(0, 0));
  const place = placeAt(step?.getAttribute("href") ?? "");
  const box = key === " " && step?.closest(".row")?.querySelector("input");
  const isForANote = place.view === "note" && KEYS_OF_A_NOTE.includes(key);
  if (!step || !(own || box || isForANote)) return null;
  if (!isInSight(step)) return () => stepFrom(null, 1);
  return () => (isForANote ? onNote(place, key) : (box || own)?.click());
}

/** A letter presses the button that shows it. @param {(place: Place, key: string) => void} onNote for a row */
export function listenForKeys(onNote) {
  document.addEventListener("keydown", (event) => {
    const target = event.target instanceof HTMLElement ? event.target : document.body;
    const isTyping = target.matches("input[type=search], textarea, select");
    if (event.ctrlKey || event.metaKey || event.altKey || hasDialog()) return;
    if (event.key === "Escape") clearToast();
    if (isTyping) {
      if (event.key === "ArrowDown" && target === byId("query")) stepFrom(null, 1);
      else if (event.key === "Escape") byId("panel").focus({ preventScroll: true });
      else return;
      return event.preventDefault();
    }
    if (event.key === " " && target.matches("input")) return;
    const step =
      target.closest(".row")?.querySelector("[data-step]") ?? target.closest("[data-step]");
    const effect = effectOf(event.key, step, onNote);
    if (event.key === "/") byId("query").select();
    else if (event.key === "j" || event.key === "k")
      stepFrom(step && isInSight(step) ? step : null, event.key === "j" ? 1 : -1);
    else if (!effect) return;
    else if (!event.repeat) effect();
    event.preventDefault();
  });
}

/**
 * Replaces the children of `parent`, and gives the focus to what takes the focused one's place.
 * @param {HTMLElement} parent @param {() => (Node | string)[]} draw
 */
export function redraw(parent, draw) {
  /** @returns {HTMLElement[]} */
  const focusable = () => [
    ...parent.querySelectorAll(/** @type {"a"} */ ("a, button, [name], [data-step]")),
  ];
  /** @param {HTMLElement} node */
  const identity = (node) =>
    node.dataset.step ??
    node.dataset.key ??
    node.getAttribute("href") ??
    node.getAttribute("name") ??
    node.textContent;
  const active = document.activeElement;
  const focused = active instanceof HTMLElement && active !== parent && parent.contains(active);
  const before = focused ? (active.closest("section[data-step]") ?? active) : null;
  const position = steps().findIndex((each) => each.isSameNode(before));
  parent.replaceChildren(...draw());
  if (!(before instanceof HTMLElement)) return;
  const same = focusable().find((each) => identity(each) === identity(before));
  const next = position < 0 ? null : (steps()[position] ?? steps().at(-1));
  (same ?? next)?.focus({ preventScroll: Boolean(same) });
}
