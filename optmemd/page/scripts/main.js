import { drawBlock } from "./block.js";
import { drawConflicts } from "./conflicts.js";
import { clearDialogIfErased, closeDialog } from "./dialogs.js";
import { byId, messageOf, nothing, notice, present } from "./dom.js";
import { drawFrame, listenToFrame, showQuery, showTitle } from "./frame.js";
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
import { drawReview, forgetReview, offerReview, readReview } from "./review.js";
import { isCutOff, signIn } from "./server.js";
import { FIRST_MEMORY, read, snapshot } from "./source.js";
import { drawStats } from "./stats.js";
import { drawTeam } from "./team.js";
import { leaveToastBehind } from "./toast.js";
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
  conflicts: drawConflicts,
  recalled: drawRecalled,
  search: drawSearch,
  stats: drawStats,
  team: drawTeam,
};

const onScreen = { turn: 0, frame: "", content: "", pulse: "", isArriving: false };

/** @template {keyof Screens} Name @param {Name} view @param {Place} place @param {Frame} frame */
async function contentOf(view, place, frame) {
  if (view === "review") {
    const offer = offerReview(place, frame);
    if (offer) return { key: JSON.stringify(frame), nodes: () => offer };
    const review = await readReview(frame);
    return { key: JSON.stringify([review, frame]), nodes: () => drawReview(review, frame) };
  }
  const draw = Object.hasOwn(DRAWINGS, view) && DRAWINGS[view];
  if (!draw) throw new Error("The page has no such view.");
  const screen = await read(view, place);
  return { key: JSON.stringify([screen, frame]), nodes: () => draw(screen, place, frame) };
}

/** @param {unknown} error */
function failure(error) {
  const wayBack = link({ memory: byId("memory").value, view: "wake" }, "", "Go to the start");
  return { key: messageOf(error), nodes: () => [notice(messageOf(error)), wayBack] };
}

/** Where a memory cannot be shown, the frame of the first one leads to the others. @param {Place} place */
async function frameOf(place) {
  try {
    return { frame: await read("frame", place), error: null };
  } catch (error) {
    if (place.memory === FIRST_MEMORY || isCutOff(error)) throw error;
    return { frame: await read("frame", { ...place, memory: FIRST_MEMORY }), error };
  }
}

/** The first drawing of a place, or a later one that keeps the focus and the scroll position. */
async function show(isArrival = false) {
  const place = currentPlace(FIRST_MEMORY);
  const turn = ++onScreen.turn;
  const panel = byId("panel");
  onScreen.isArriving ||= isArrival;
  let content;
  try {
    const { frame, error } = await frameOf(place);
    if (turn !== onScreen.turn) return;
    showFrame(frame, error ? { ...place, view: "" } : place);
    if (error) throw error;
    if (place.view === "review" && onScreen.isArriving)
      panel.replaceChildren(nothing("Comparing the notes…"));
    content = await contentOf(/** @type {keyof Screens} */ (place.view), place, frame);
  } catch (error) {
    if (turn !== onScreen.turn) return;
    if (isCutOff(error)) {
      showCutOff(error);
      if (!onScreen.isArriving) return;
    }
    content = isCutOff(error) ? { key: "", nodes: () => [] } : failure(error);
  }
  if (turn !== onScreen.turn) return;
  if (onScreen.isArriving || content.key !== onScreen.content)
    redraw(panel, present(content.nodes()));
  showTitle(place);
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
    const left = steps().find((each) => each.dataset.step === history.state?.step);
    const start = left ?? steps().find((each) => each.matches(".card")) ?? byId("panel");
    start.focus({ preventScroll: true });
  }
  scrollTo(0, history.state?.scroll ?? 0);
}

/** @param {string} text */
function showTrouble(text) {
  Object.assign(byId("trouble"), { textContent: text, hidden: !text });
}

/** The screen is read again once the server answers. @param {unknown} error */
function showCutOff(error) {
  onScreen.pulse = "";
  showTrouble(messageOf(error));
}

async function arrive() {
  byId("panel").ariaBusy = "true";
  const isSigningIn = !snapshot && (await signIn().catch(showCutOff));
  if (!isSigningIn) closeDialog(); // a draft outlasts a restart of the server
  leaveToastBehind();
  forgetReview();
  showQuery(currentPlace(FIRST_MEMORY));
  await show(true);
}

/** New notes appear by themselves, and erased ones go. */
async function followChanges() {
  try {
    const { pulse } = document.hidden ? onScreen : await read("pulse", currentPlace(FIRST_MEMORY));
    await follow(pulse);
  } catch (error) {
    if (isCutOff(error)) showCutOff(error);
    else await follow(messageOf(error));
  }
  setTimeout(followChanges, PULSE_MS);
}

/** @param {string} pulse */
async function follow(pulse) {
  if (pulse === onScreen.pulse || onScreen.isArriving) return;
  onScreen.pulse = pulse;
  await Promise.all([show(), clearDialogIfErased()]);
}

/** For the way back. @param {Event} event */
function rememberPosition({ target }) {
  const used = target instanceof Element ? target : document.activeElement;
  const around = used?.closest(".row, .card");
  const step = steps().find((each) => around?.contains(each));
  const state = { scroll: scrollY, step: step?.dataset.step };
  if (!onScreen.isArriving && JSON.stringify(state) !== JSON.stringify(history.state))
    history.replaceState(state, "");
}

// Chromium gives a page an empty localStorage, for good, if it asks before the browser's process
// has heard of the new document. That loses the theme and the token. An answer shows that it has.
await navigator.locks?.query().catch(() => {});

history.scrollRestoration = "manual";
addEventListener("click", rememberPosition, { capture: true });
addEventListener("scrollend", rememberPosition);
addEventListener("hashchange", arrive);
addEventListener("memorychange", () => show());
listenToFrame();
listenForKeys();
arrive().then(() => snapshot || setTimeout(followChanges, PULSE_MS));
