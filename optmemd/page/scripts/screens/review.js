import { announceChange, toastFailure } from "../acting.js";
import {
  button,
  buttons,
  counted,
  element,
  heading,
  keyHint,
  nothing,
  prose,
  quiet,
  stepCard,
} from "../dom.js";
import { stepFrom, steps } from "../keys.js";
import { idOf, link, nameOf } from "../place.js";
import { idLink, stands, tagsOf, wording } from "../rows.js";
import { sendAction } from "../server.js";
import { read } from "../source.js";

const MOST_COMPARED_UNASKED = 10_000;

/**
 * Finding the pairs is slow, so they are kept for a visit. Their texts are not.
 * @typedef {object} Visit
 * @property {string} memory
 * @property {Promise<Screens["review"]>} found
 * @property {Set<string>} fine the cards that were judged so
 * @property {string[]} judged the cards that have a verdict, the latest last
 * @typedef {{total: number, pairs: Stamped[][], fine: string[], judged: string[]}} Review
 */

/** @type {Visit | null} */
let visit = null;

export function forgetReview() {
  visit = null;
}

/** A comparison cannot be called off, so a long one waits to be asked for. @param {Place} place @param {Frame} frame */
export function offerReview(place, { counts }) {
  if (place.compare || counts.notes <= MOST_COMPARED_UNASKED) return null;
  const start = link({ ...place, compare: "1" }, "", "Compare them");
  return [
    heading("Review", "Notes that may be outdated by a later one."),
    element("p", "empty", `Comparing ${counted(counts.notes, "note")} can take minutes. `, start),
  ];
}

/** @param {Frame} frame @returns {Promise<Review>} */
export async function readReview({ name: memory }) {
  const place = { memory, view: "review" };
  if (visit?.memory !== memory)
    visit = { memory, found: read("review", place), fine: new Set(), judged: [] };
  const { found, fine, judged } = visit;
  const { total, ids } = await found.catch((error) => {
    if (visit?.found === found) forgetReview();
    throw error;
  });
  const notes = ids.length ? (await read("stamped", { ...place, ids: ids.join(" ") })).notes : [];
  const pairs = notes.flatMap((note, at) => (at % 2 ? [[notes[at - 1], note]] : []));
  return { total, pairs, fine: [...fine], judged: [...judged] };
}

/** @param {Review} review @param {Place} _place @param {Frame} frame */
export function drawReview(review, _place, frame) {
  const { total, pairs } = review;
  const more = total > pairs.length ? ` These are the likeliest ${pairs.length}.` : "";
  const lookAgain = button("Look again", "", () => dispatchEvent(new Event("hashchange")));
  return [
    heading(
      "Review",
      `${total ? counted(total, "pair") : "Pairs"} of notes in which one may outdate or repeat the other.${more}`,
      total > 0 && keyHint("j and k move between them."),
    ),
    ...pairs.map((pair) => suspectCard(pair, review, frame)),
    pairs.length ? buttons(lookAgain) : nothing("No note looks outdated."),
  ];
}

/** @param {Stamped[]} pair */
const cardName = (pair) => pair.map(({ line }) => idOf(line)).join(" ");

/** @param {Stamped[]} pair @param {Review} review @param {Frame} frame */
function suspectCard(pair, review, { name: memory, readonly }) {
  const sides = pair.map(({ line }, at) => {
    const label = quiet(
      at ? "Later, " : "Earlier, ",
      line.date,
      " ",
      idLink(memory, line.first),
      " ",
      ...tagsOf({ ...line, replaced_by: [] }),
    );
    return element("div", "side", label, prose(...wording(line)));
  });
  return stepCard(
    cardName(pair),
    element("div", "sides", ...sides),
    !readonly && buttons(...verdicts(pair, review, memory)),
  );
}

/** What can be said of the pair now, or what was. @param {Stamped[]} pair @param {Review} review @param {string} memory */
function verdicts(pair, review, memory) {
  const name = cardName(pair);
  const directions = [pair, pair.toReversed()];
  const made = directions.find(([old, next]) => old.line.replaced_by?.includes(next.line.first));
  /** @param {string} verdict @param {Stamped[]} notes */
  const undoing = (verdict, notes) => {
    const undo = button("Undo", "u", () => judge(memory, name, verdict, notes));
    undo.toggleAttribute("data-anywhere", name === review.judged.at(-1));
    return undo;
  };
  if (made) {
    const [old, next] = made.map(({ line }) => nameOf(memory, line.first));
    return [
      quiet(`${next} replaces ${old}.`),
      !made[0].line.redacted && undoing("restore", [made[0]]),
    ];
  }
  if (review.fine.includes(name)) return [quiet("Both stand."), undoing("reopen", pair)];
  if (!pair.every(({ line }) => stands(line))) return [quiet("Nothing is left to judge.")];
  return [
    button("The later replaces it", "r", () => judge(memory, name, "replace", directions[0])),
    button("Both are fine", "f", () => judge(memory, name, "fine", pair)),
    button("Keep the earlier", "o", () => judge(memory, name, "replace", directions[1])),
  ];
}

/** @param {string} memory @param {string} card @param {string} name @param {Stamped[]} notes */
async function judge(memory, card, name, notes) {
  const [ids, stamps] = [notes.map(({ line }) => idOf(line)), notes.map(({ stamp }) => stamp)];
  const [ongoing, node] = [visit, () => steps().find((each) => each.dataset.step === card)];
  const judged = node();
  if (!ongoing || !judged || judged.ariaBusy) return;
  // Until a verdict is drawn, Undo still means the one before it.
  const isUndo = name === "restore" || name === "reopen";
  if (isUndo && steps().some((each) => each.ariaBusy)) return;
  judged.ariaBusy = "true";
  try {
    await sendAction(memory, { name, ids, stamps });
    ongoing.judged = ongoing.judged.filter((each) => each !== card);
    if (!isUndo) ongoing.judged.push(card);
    if (name === "fine") ongoing.fine.add(card);
    else ongoing.fine.delete(card);
    node()?.focus();
    if (!isUndo && node()) stepFrom(node(), 1);
  } catch (error) {
    judged.ariaBusy = null;
    toastFailure(error);
  }
  announceChange();
}
