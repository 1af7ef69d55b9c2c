// Looks a query's words up in the index that `memo search` uses, which the saved page carries.
/** @import { SavedContents } from "./saved-memory.js" */

const MOST_RESULTS = 50;
const MOST_SUMMARIES = 5;
const LONGER_WORD_SHARE = 0.5;
const ENDING =
  /^(.?(ed|ing|er)s?|e?s|y|ies|ied|ly|(at)?ions?|ments?|e|al|ity|ness|[^\p{ASCII}]+)$/u;

/**
 * @param {SavedContents[]} memories @param {string} query @param {Snapshot} snapshot
 * @returns {Screens["search"]}
 */
export function searchSaved(memories, query, snapshot) {
  const words = wordsOf(query, snapshot);
  const notes = memories.flatMap((memory) =>
    best(memory, memory.data.index.notes, words, MOST_RESULTS).map(([id, score]) => ({
      score,
      line: memory.line(id),
    })),
  );
  const summaries = memories.flatMap((memory) =>
    best(memory, memory.data.index.summaries, words, MOST_SUMMARIES).map(([row, score]) => {
      const [size, slot] = memory.data.index.blocks[row - 1];
      return { score, line: memory.line(size * slot, size) };
    }),
  );
  /** @param {typeof notes} found */
  const ranked = (found) => found.sort((a, b) => b.score - a.score).map((each) => each.line);
  const lines = ranked(notes).slice(0, MOST_RESULTS);
  /** @param {Line} summary */
  const quotesAResult = (summary) =>
    lines.some((line) => summary.text.includes(line.text.replace(/\.$/, "")));
  return {
    lines,
    summaries: ranked(summaries)
      .filter((line) => !quotesAResult(line))
      .slice(0, MOST_SUMMARIES),
    remarks: ["A saved page searches by words. memo view --serve also knows meaning and dates."],
  };
}

/** @param {string} query @param {Snapshot} snapshot */
function wordsOf(query, { unspaced, stop_words }) {
  const decomposed = query
    .toLowerCase()
    .replaceAll("ß", "ss")
    .replaceAll("ς", "σ")
    .normalize("NFKD");
  const plain = decomposed
    .replace(/[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652]/g, "")
    .normalize("NFC");
  const runs = new RegExp(`[${unspaced}]+`, "gu");
  const pairs = (plain.match(runs) ?? []).flatMap((run) =>
    [...run].flatMap((char, at, chars) =>
      chars.length === 1 ? char : at ? chars[at - 1] + char : [],
    ),
  );
  const spelled = plain
    .replace(runs, " ")
    .replaceAll("++", "plusplus")
    .replace(/(?<=\w)#/g, "sharp");
  const words = [...pairs, ...(spelled.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [])];
  const telling = words.filter((word) => !stop_words.includes(word));
  return [...new Set(telling.length ? telling : words)];
}

/**
 * Rows with their scores. A word weighs by its rarity.
 * @param {SavedContents} memory @param {Record<string, string>} table @param {string[]} words
 * @param {number} most
 */
function best(memory, table, words, most) {
  /** @type {Map<number, number>} */
  const scores = new Map();
  for (const word of words) {
    const own = new Set(
      stemsOf(word, memory.data.index.stems, table).flatMap((stem) => rowsIn(table[stem])),
    );
    const longer =
      word.length < 3 ? [] : Object.keys(table).filter((stem) => stem.startsWith(word));
    const all = new Set([...own, ...longer.flatMap((stem) => rowsIn(table[stem]))]);
    const weight = Math.log(1 + memory.count / all.size);
    for (const row of all) {
      scores.set(row, (scores.get(row) ?? 0) + weight * (own.has(row) ? 1 : LONGER_WORD_SHARE));
    }
  }
  return [...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0]).slice(0, most);
}

/**
 * A word that no note has was never stemmed, so it takes the longest stem that it grows from.
 * @param {string} word @param {Record<string, string[]>} known @param {Record<string, string>} table
 */
function stemsOf(word, known, table) {
  /** @param {string} stem */
  const isIndexed = (stem) => Object.hasOwn(table, stem);
  if (Object.hasOwn(known, word)) return known[word].filter(isIndexed);
  if (isIndexed(word)) return [word];
  for (let length = word.length - 1; length >= 3; length--) {
    const [start, rest] = [word.slice(0, length), word.slice(length)];
    const stems = [start, `${start}e`, `${start}i`].filter(isIndexed);
    if (stems.length && (ENDING.test(rest) || (length >= 6 && rest.length <= 6))) return stems;
  }
  return [];
}

/** @param {string} steps */
function rowsIn(steps) {
  let row = 0;
  return steps.split(",").map((step) => {
    row += Number(step);
    return row;
  });
}
