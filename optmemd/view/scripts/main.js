import { drawBlock } from "./block.js";
import { drawConflicts } from "./conflicts.js";
import { byId, messageOf, nothing, notice, present } from "./dom.js";
import { drawFrame, listenToFrame, showQuery } from "./frame.js";
import { listenForKeys, redraw, steps } from "./keys.js";
import {
  drawCorrections,
  drawNotes,
  drawPins,
  drawRecalled,
  drawSearch,
  drawSummaries,
} from "./lists.js";
import { drawNote } from "./note.js";
import { currentPlace, link } from "./place.js";
import { drawReview } from "./review.js";
import { signIn } from "./server.js";
import { FIRST_MEMORY, read, snapshot } from "./source.js";
import { drawWake } from "./wake.js";

const PULSE_MS = 1000;

/** @type {{[Name in keyof Screens]?: (screen: Screens[Name], place: Place, frame: Frame) => Child[]}} */
const DRAWINGS = {
  wake: drawWake,
  notes: drawNotes,
  note: drawNote,
  block: drawBlock,
  summaries: drawSummaries,
  pins: drawPins,
  corrections: drawCorrections,
  review: drawReview,
  conflicts: drawConflicts,
  recalled: drawRecalled,
  search: drawSearch,
};

const onScreen = { turn: 0, frame: "", content: "", pulse: "", isArriving: false };

/** @template {keyof Screens} Name @param {Name} view @param {Place} place @param {Frame} frame */
async function contentOf(view, place, frame) {
  const draw = Object.hasOwn(DRAWINGS, view) && DRAWINGS[view];
  if (!draw) throw new Error("The page has no such view.");
  const screen = await read(view, place);
  return { key: JSON.stringify([screen, frame]), nodes: () => draw(screen, place, frame) };
}

const wayBack = () => link({ memory: FIRST_MEMORY, view: "wake" }, "", "Go to the start");

/** The first drawing of a place, or a later one that keeps the focus and the scroll position. */
async function show(isArrival = false) {
  const place = currentPlace(FIRST_MEMORY);
  const turn = ++onScreen.turn;
  const panel = byId("panel");
  onScreen.isArriving ||= isArrival;
  let content;
  try {
    const frame = await read("frame", place);
    if (turn !== onScreen.turn) return;
    showFrame(frame, place);
    if (place.view === "review" && !onScreen.isArriving) return;
    if (place.view === "review") panel.replaceChildren(nothing("Comparing the notes…"));
    content = await contentOf(/** @type {keyof Screens} */ (place.view), place, frame);
  } catch (error) {
    content = { key: messageOf(error), nodes: () => [notice(messageOf(error)), wayBack()] };
  }
  if (turn !== onScreen.turn) return;
  if (onScreen.isArriving || content.key !== onScreen.content)
    redraw(panel, present(content.nodes()));
  if (onScreen.isArriving) settleIn();
  Object.assign(onScreen, { content: content.key, isArriving: false });
}

/** @param {Frame} frame @param {Place} place */
function showFrame(frame, place) {
  const key = JSON.stringify([frame, place.view]);
  if (key !== onScreen.frame) drawFrame(frame, place);
  onScreen.frame = key;
  showTrouble(frame.problems.join("\n"));
}

function settleIn() {
  byId("panel").ariaBusy = null;
  if (!document.activeElement?.closest("form, select, .chart, .choices")) {
    (steps().find((each) => each.matches(".card")) ?? byId("panel")).focus({ preventScroll: true });
  }
  scrollTo(0, history.state?.scroll ?? 0);
}

/** @param {string} text */
function showTrouble(text) {
  Object.assign(byId("trouble"), { textContent: text, hidden: !text });
}

async function arrive() {
  byId("panel").ariaBusy = "true";
  if (!snapshot) await signIn().catch((error) => showTrouble(messageOf(error)));
  showQuery(currentPlace(FIRST_MEMORY));
  await show(true);
}

/** New notes appear by themselves. */
async function followChanges() {
  try {
    const { pulse } = document.hidden ? onScreen : await read("pulse", currentPlace(FIRST_MEMORY));
    if (pulse !== onScreen.pulse && !onScreen.isArriving) {
      onScreen.pulse = pulse;
      await show();
    }
  } catch (error) {
    onScreen.pulse = "";
    if (onScreen.content !== messageOf(error)) showTrouble(messageOf(error));
  }
  setTimeout(followChanges, PULSE_MS);
}

function rememberScroll() {
  if (!onScreen.isArriving && scrollY !== (history.state?.scroll ?? 0))
    history.replaceState({ scroll: scrollY }, "");
}

history.scrollRestoration = "manual";
addEventListener("click", rememberScroll, { capture: true });
addEventListener("scrollend", rememberScroll);
addEventListener("hashchange", arrive);
addEventListener("memorychange", () => show());
listenToFrame();
listenForKeys();
arrive().then(() => snapshot || setTimeout(followChanges, PULSE_MS));
