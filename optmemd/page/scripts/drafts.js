// What was typed in an editor and is not saved yet. It lasts as long as the tab.
import { bareId, memoryOf, placeOf, TEAM } from "./place.js";
import { isGone } from "./server.js";
import { read } from "./source.js";

/** @type {Map<string, Draft>} */
export const drafts = new Map();

export function loadDrafts() {
  for (const draft of JSON.parse(sessionStorage.drafts1 ?? "[]")) drafts.set(draft.key, draft);
}

export function storeDrafts() {
  sessionStorage.drafts1 = JSON.stringify([...drafts.values()].filter(isWorthKeeping));
}

/** @param {Draft} draft */
export const changesIn = ({ typed, original }) =>
  Object.fromEntries(Object.entries(typed).filter(([name, value]) => value !== original[name]));

/** @param {Draft} draft */
export const isWorthKeeping = (draft) => Object.keys(changesIn(draft)).length > 0;

/** What an editor offers of a note, or of a new one. @param {Screens["note"]} [note] @returns {Fields} */
export function fieldsOf(note) {
  const { when = "", files = "", before = "" } = note?.details ?? {};
  return { text: note?.line.text ?? "", when, files, before, until: note?.line.until ?? "" };
}

/** @param {Fields} fields @param {(value: string, name: string) => string} change */
const mapFields = (fields, change) =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, change(value, name)]));

/** @param {Fields} fields */
export const wordsIn = ({ until, ...texts }) => Object.values(texts).filter(Boolean).join("\n");

/**
 * After a refusal: gives what stands now, and makes that what the draft replaces. If nothing does,
 * the draft becomes a new note.
 * @param {Draft} draft @returns {Promise<string | null>}
 */
export async function catchUp(draft) {
  const { memory, action } = draft;
  const [id] = action.ids;
  if (action.name === "resolve") {
    const { conflicts } = await read("conflicts", { memory, view: "" });
    const now = conflicts.find((each) => each.memory === memory && bareId(each.block) === id);
    if (now) {
      action.stamps = [now.stamp];
      return now.versions.map((version) => version.text).join("\n");
    }
    action.name = id.includes("-") ? "rewrite" : "amend";
  }
  if (action.name !== "rewrite") return catchUpWithNote(draft);
  const { line, stamp } = await read("block", placeOf(memory, id));
  action.stamps = [stamp];
  draft.original = { text: line.kind === "summary" ? line.text : "" };
  return line.text;
}

/** @param {Draft} draft */
async function catchUpWithNote(draft) {
  const { line, latest } = await read("note", placeOf(draft.memory, draft.action.ids[0]));
  const standing = latest.at(-1);
  if (standing === undefined) {
    await dropErasedWords(draft);
    draft.memory = memoryOf(line).replace(TEAM, "");
    draft.action = { name: "note", ids: [], stamps: [] };
    draft.original = mapFields(draft.original, () => "");
    return null;
  }
  draft.memory = memoryOf(line); // another, after a merge
  const now = await read("note", placeOf(draft.memory, standing));
  const [fields, changes] = [fieldsOf(now), changesIn(draft)];
  draft.action = { name: "amend", ids: [`${standing}`], stamps: [now.stamp] };
  draft.typed = mapFields(draft.typed, (_, name) => changes[name] ?? fields[name]);
  draft.original = fields;
  draft.quoted.ranges.push([line.first, line.first], [standing, standing]);
  draft.quoted.text += `\n${wordsIn(fields)}`;
  return wordsIn(fields);
}

/** Leaves only the user's own words, if the draft quotes an erased note. True if so. @param {Draft} draft */
export async function dropErasedWords(draft) {
  const { ranges, erased, text } = draft.quoted;
  /** @param {number} id */
  const isQuoted = (id) =>
    !erased.includes(id) && ranges.some(([first, last]) => first <= id && id <= last);
  if (!text) return false;
  const frame = read("frame", { memory: draft.memory, view: "" });
  if (!(await frame.then((now) => now.erased.some(isQuoted), isGone))) return false;
  draft.typed = mapFields(draft.typed, (value, name) => {
    const own = name === "until" ? "" : withoutWordsOf(value, text);
    return /[\p{L}\p{N}]/u.test(own) ? own : "";
  });
  draft.original = mapFields(draft.original, () => "");
  draft.quoted = { ranges: [], erased: [], text: "" };
  return true;
}

/** Each run of the words of `erased` becomes an ellipsis. @param {string} draft @param {string} erased */
function withoutWordsOf(draft, erased) {
  /** @param {string} text */
  const piecesOf = (text) => [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)];
  const words = piecesOf(erased).flatMap((each) => (each.isWordLike ? [each.segment] : []));
  /** A long word counts even if something was typed onto it. @param {string} piece */
  const isErased = (piece) =>
    words.some((word) => piece === word || (word.length > 5 && piece.includes(word)));
  const kept = piecesOf(draft).map(({ segment }) => (isErased(segment) ? "…" : segment));
  return kept.join("").replace(/…(?:[^\p{L}\p{N}]*…)+/gu, "…");
}
