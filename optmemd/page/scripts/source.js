// Where the screens get their data: the server, or the page itself if it was saved.
import { byId } from "./dom.js";
import { GLOBAL, START, TEAM } from "./place.js";
import { SavedContents } from "./saved-memory.js";
import { askServer } from "./server.js";

export const PAGE = 100;
const MOST_FOUND = 500;

/** @type {Snapshot | null} */
export const snapshot = JSON.parse(byId("data").textContent ?? "null");

const saved = new Map(
  Object.entries(snapshot?.memories ?? {}).map(([name, data]) => [
    name,
    new SavedContents(name, data),
  ]),
);

if (snapshot) Object.assign(START, { memory: [...saved.keys()][0], view: "wake" });

/** @param {string} memory */
export const canOpen = (memory) => !snapshot || saved.has(memory);

/**
 * @template {keyof Screens} Name
 * @param {Name} screen @param {Place} place
 * @param {Record<string, string>} [typed] what may be too long for an address
 * @returns {Promise<Screens[Name]>}
 */
export async function read(screen, place, typed) {
  if (!snapshot) return askServer(screen, place, typed);
  return /** @type {Screens[Name]} */ (readSaved(screen, place));
}

/** @param {string} screen @param {Place} place */
function readSaved(screen, place) {
  const memory = saved.get(place.memory);
  if (!memory) throw new Error("This page does not hold that memory.");
  const skip = Number(place.skip) || 0;
  /** @param {number[]} ids */
  const linesOf = (ids) => ids.map((id) => memory.line(id));
  switch (screen) {
    case "notes": {
      const ids = memory.idsIn(place.period ?? "");
      return {
        total: ids.length,
        lines: linesOf(ids.slice(skip, skip + PAGE)),
        stamps: [],
        authors: [],
      };
    }
    case "corrections": {
      const { chains } = memory.data;
      return { total: chains.length, chains: chains.slice(skip, skip + PAGE).map(linesOf) };
    }
    case "note":
      return memory.note(Number(place.id));
    case "block":
      return memory.block(place.id ?? "");
    case "search":
      return searchSaved(place);
  }
  const readyMade = Object.entries(memory.data.screens).find(([name]) => name === screen);
  if (!readyMade) throw new Error("A saved page does not have this. Run memo view --serve.");
  return readyMade[1];
}

/** @param {Place} place @returns {Screens["search"]} */
function searchSaved({ memory, all, q = "" }) {
  /** @param {string} name @param {string[]} names */
  const group = (name, names) => {
    const found = names.flatMap((each) => saved.get(each)?.containing(q, MOST_FOUND) ?? []);
    return {
      memory: name,
      lines: found.filter((line) => line.kind === "note"),
      summaries: found.filter((line) => line.kind !== "note").slice(0, PAGE),
      remarks: [],
    };
  };
  const own = [...new Set([memory, GLOBAL])].filter(canOpen);
  const groups = all
    ? [group("", [...saved.keys()])]
    : own.map((name) => group(name, [name, name + TEAM]));
  return { groups, words: q.split(/\s+/), most: MOST_FOUND };
}
