import { leaveToastBehind, toastFailure } from "./acting.js";
import { closeDialog, closeDialogIfErased } from "./dialogs.js";
import { byId, messageOf, nothing, notice, present } from "./dom.js";
import { loadDrafts } from "./drafts.js";
import { clearDraftsOfErased, showDrafts } from "./editor.js";
import { drawFrame, listenToFrame, showQuery, showTitle } from "./frame.js";
import { listenForKeys, redraw, steps } from "./keys.js";
import { currentPlace, link, START } from "./place.js";
import { drawBlock } from "./screens/block.js";
import { drawConflicts } from "./screens/conflicts.js";
import {
  drawCorrections,
  drawPins,
  drawRecalled,
  drawSearch,
  drawSummaries,
} from "./screens/lists.js";
import { drawNote, pressOnNote } from "./screens/note.js";
import { drawNotes } from "./screens/notes.js";
import { drawOverview, forgetOverview, readOverview } from "./screens/overview.js";
import { drawReview, forgetReview, offerReview, readReview } from "./screens/review.js";
import { drawStats } from "./screens/stats.js";
import { drawTeam } from "./screens/team.js";
import { drawTrial, readTrial } from "./screens/trial.js";
import { drawWake } from "./screens/wake.js";
import { isCutOff, signIn } from "./server.js";
import { read, snapshot } from "./source.js";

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
  /** @template Data @param {Data} data @param {(data: Data, place: Place, frame: Frame) => Child[]} draw */
  const drawn = (data, draw) => ({
    key: JSON.stringify([data, place, frame]),
    nodes: () => draw(data, place, frame),
  });
  if (view === "overview") return drawn(await readOverview(place, frame), drawOverview);
  if (view === "trial") return drawn(await readTrial(place), drawTrial);
  if (view === "review") {
    const offer = offerReview(place, frame);
    return offer ? drawn(null, () => offer) : drawn(await readReview(frame), drawReview);
  }
  const draw = Object.hasOwn(DRAWINGS, view) && DRAWINGS[view];
  if (!draw) throw new Error("The page has no such view.");
  return drawn(await read(view, place), draw);
}

/** @param {unknown} error */
function failure(error) {
  const wayBack = link({ memory: byId("memory").value, view: START.view }, "", "Go to the start");
  return { key: messageOf(error), nodes: () => [notice(messageOf(error)), wayBack] };
}

/** Where a memory cannot be shown, the frame of the first one leads to the others. @param {Place} place */
async function frameOf(place) {
  try {
    return { frame: await read("frame", place), error: null };
  } catch (error) {
    if (place.memory === START.memory || isCutOff(error)) throw error;
    return { frame: await read("frame", { ...place, memory: START.memory }), error };
  }
}

/** The first drawing of a place, or a later one that keeps the focus and the scroll position. */
async function show(isArrival = false) {
  const place = currentPlace();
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
    redraw(panel, () => present(content.nodes()));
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
  forgetOverview();
  showQuery(currentPlace());
  await show(true);
}

/** New notes appear by themselves, and erased ones go. */
async function followChanges() {
  try {
    const { pulse } = document.hidden ? onScreen : await read("pulse", currentPlace());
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
  await Promise.all([show(), closeDialogIfErased(), clearDraftsOfErased()]);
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
listenForKeys((place, key) => pressOnNote(place, key).catch(toastFailure));
if (!snapshot) loadDrafts();
await arrive();
if (!snapshot) {
  setTimeout(followChanges, PULSE_MS);
  await clearDraftsOfErased();
  showDrafts();
}
