import { bareId, GLOBAL, idOf } from "./place.js";

const NEAR = 4;
const LARGEST_FROM_NOTES = 16;

/** @param {number} start @param {number} end */
const range = (start, end) => Array.from({ length: end - start }, (_, at) => start + at);

/** @param {string} text */
const folded = (text) =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/\p{Mn}/gu, "");

/** One memory of a saved page. It gives what the server would. */
export class SavedContents {
  /** @param {string} name @param {SavedMemory} data */
  constructor(name, data) {
    this.name = name;
    this.data = data;
    this.count = data.texts.length;
    this.label = name === GLOBAL ? {} : { project: name };
    /** @type {string[]} */
    this.dates = data.dates.flatMap(([date, notes]) => Array(notes).fill(date));
    this.standIns = new Map(data.stand_ins.map((line) => [idOf(line), line]));
  }

  /** @param {number} first @returns {Line} */
  line(first, size = 1) {
    const last = first + size - 1;
    const { marked, texts, summaries } = this.data;
    if (size === 1) {
      const date = this.dates[first];
      return (
        marked[first] ?? { kind: "note", first, last, date, text: texts[first], ...this.label }
      );
    }
    const text = summaries[size][first / size];
    const standIn = this.standIns.get(`${first}-${last}`);
    const kind = text ? "summary" : "missing";
    return standIn ?? { kind, first, last, date: null, text: text ?? "", ...this.label };
  }

  /** The newest first. @param {string} period */
  idsIn(period) {
    const ids = range(0, this.count).filter((id) => this.dates[id].startsWith(period));
    const { dates } = this;
    return ids.sort((a, b) => (dates[a] === dates[b] ? b - a : dates[a] < dates[b] ? 1 : -1));
  }

  /**
   * The newest notes, and summaries, in which each word of the query occurs.
   * @param {string} query @param {number} most
   */
  containing(query, most) {
    const words = folded(query).split(/\s+/);
    /** @param {Line[]} lines */
    const newest = (lines) =>
      lines
        .filter(({ text }) => text && words.every((word) => folded(text).includes(word)))
        .sort((a, b) => b.last - a.last)
        .slice(0, most);
    const summaries = Object.entries(this.data.summaries).flatMap(([size, texts]) =>
      texts.map((_, slot) => this.line(slot * Number(size), Number(size))),
    );
    const notes = newest(range(0, this.count).map((id) => this.line(id)));
    /** @param {Line} summary */
    const addsToThem = ({ text }) => !notes.some((note) => text.includes(note.text.slice(0, -1)));
    return [
      ...notes,
      ...newest(summaries.filter(({ kind }) => kind === "summary")).filter(addsToThem),
    ];
  }

  /** @param {number} id @returns {Screens["note"]} */
  note(id) {
    this.require(id, 1);
    const chain = this.data.chains.find((each) => each.includes(id)) ?? [id];
    const near = range(Math.max(id - NEAR, 0), Math.min(id + NEAR + 1, this.count));
    return {
      line: this.line(id),
      neighbours: near.map((each) => this.line(each)),
      above: this.above(id, 1),
      history: chain.map((each) => this.line(each)),
      origin: this.data.origins.findLast(([start]) => start <= id)?.[1] ?? "",
      latest: [],
      details: {},
      moved_to: [],
      stamp: "",
    };
  }

  /** @param {string} name @returns {Screens["block"]} */
  block(name) {
    const [first, last] = name.split("-").map(Number);
    const size = last - first + 1;
    this.require(first, size > 1 ? size : 0);
    const partSize = size > LARGEST_FROM_NOTES ? size / 2 : 1;
    const dates = [...new Set(this.dates.slice(first, last + 1))].sort();
    const { conflicts } = this.data.screens.conflicts;
    return {
      line: this.line(first, size),
      span: [dates[0], dates[dates.length - 1]],
      parts: range(0, size / partSize).map((at) => this.line(first + at * partSize, partSize)),
      above: this.above(first, size),
      has_conflict: conflicts.some(
        (each) => each.memory === this.name && bareId(each.block) === name,
      ),
      can_be_written: false,
      stamp: "",
    };
  }

  /** @param {number} first @param {number} size */
  above(first, size) {
    const lines = [];
    for (let larger = size * 2; first - (first % larger) + larger <= this.count; larger *= 2) {
      lines.push(this.line(first - (first % larger), larger));
    }
    return lines;
  }

  /** @param {number} first @param {number} size */
  require(first, size) {
    const isBlock = first % size === 0 && (size === 1 || size in this.data.summaries);
    if (!(isBlock && first >= 0 && first + size <= this.count)) {
      throw new Error("This page has no such note or summary.");
    }
  }
}
