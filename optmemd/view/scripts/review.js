import {
  button,
  buttons,
  counted,
  element,
  heading,
  messageOf,
  nothing,
  prose,
  quiet,
  stepCard,
  toast,
} from "./dom.js";
import { stepFrom } from "./keys.js";
import { idOf, nameOf } from "./place.js";
import { idLink } from "./rows.js";
import { sendAction } from "./server.js";

/**
 * Finding the pairs is slow, so a verdict changes only its card.
 * @param {Screens["review"]} screen @param {Place} _place @param {Frame} frame
 */
export function drawReview({ total, pairs }, _place, frame) {
  const more = total > pairs.length ? ` These are the likeliest ${pairs.length}.` : "";
  const keys = frame.readonly ? "" : " j and k move between them.";
  const lookAgain = button("Look again", "", () => dispatchEvent(new Event("hashchange")));
  return [
    heading("Review", `${counted(total, "note")} may be outdated by a later one.${more}${keys}`),
    ...pairs.map((pair) => suspectCard(pair, frame)),
    pairs.length ? buttons(lookAgain) : nothing("No note looks outdated."),
  ];
}

/** @param {Suspect} pair @param {Frame} frame */
function suspectCard(pair, { name: memory, readonly }) {
  const [older, newer] = [idOf(pair.old), idOf(pair.new)];
  const sides = [pair.old, pair.new].map((line, at) => {
    const label = quiet(at ? "Later, " : "Earlier, ", line.date, " ", idLink(memory, line.first));
    return element("div", "side", label, prose(line.text));
  });
  const choices = buttons();
  const card = stepCard(
    `${older} ${newer}`,
    element("div", "sides", ...sides),
    !readonly && choices,
  );

  /** @param {Action} action @param {() => void} then */
  const send = (action, then) => async () => {
    if (card.ariaBusy) return;
    card.ariaBusy = "true";
    await sendAction(memory, action).then(then, (error) => toast(messageOf(error)));
    card.ariaBusy = null;
  };
  /** @param {...Child} outcome */
  const settle = (...outcome) => {
    choices.replaceChildren(...buttons(...outcome).childNodes);
    card.focus();
    stepFrom(card, 1);
  };
  /** @param {string[]} ids @param {string[]} stamps */
  const replace = (ids, stamps) =>
    send({ name: "replace", ids, stamps }, () => {
      const undo = button("Undo", "u", send({ name: "restore", ids: [ids[0]], stamps: [] }, offer));
      settle(quiet(`${nameOf(memory, ids[1])} replaces ${nameOf(memory, ids[0])}.`), undo);
    });
  const fine = send({ name: "fine", ids: [older, newer], stamps: pair.stamps }, () =>
    settle(quiet("Both stand.")),
  );
  function offer() {
    choices.replaceChildren(
      button("The later replaces it", "r", replace([older, newer], pair.stamps)),
      button("Both are fine", "f", fine),
      button("Keep the earlier", "o", replace([newer, older], pair.stamps.toReversed())),
    );
    card.focus();
  }
  offer();
  return card;
}
