// Where the screens get their data: the server, or the page itself if it was saved.
import { byId } from "./dom.js";
import { GLOBAL } from "./place.js";
import { SavedContents } from "./saved-memory.js";
import { askServer } from "./server.js";

export const PAGE = 100;

/** @type {Snapshot | null} */
export const snapshot = JSON.parse(byId("data").textContent ?? "null");

const saved = new Map(
  Object.entries(snapshot?.memories ?? {}).map(([name, data]) => [
    name,
    new SavedContents(name, data),
  ]),
);

export const FIRST_MEMORY = !snapshot || saved.has(GLOBAL) ? GLOBAL : [...saved.keys()][0];

/** @param {string} memory */
export const canOpen = (memory) => !snapshot || saved.has(memory);

/**
 * @template {keyof Screens} Name
 * @param {Name} screen @param {Place} place @returns {Promise<Screens[Name]>}
 */
export async function read(screen, place) {
  if (!snapshot) return askServer(screen, place);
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
      return { total: ids.length, lines: linesOf(ids.slice(skip, skip + PAGE)) };
    }
    case "corrections": {
      const { chains } = memory.data;
      return { total: chains.length, chains: chains.slice(skip, skip + PAGE).map(linesOf) };
    }
    case "note":
      return memory.note(Number(place.id));
    case "block":
      return memory.block(place.id ?? "");
    case "search": {
      const memories = place.all ? [...saved.values()] : [memory];
      const found = memories.flatMap((each) => each.containing(place.q ?? "", PAGE));
      return {
        lines: found.filter((line) => line.kind === "note"),
        summaries: found.filter((line) => line.kind !== "note"),
        remarks: [
          "A saved page finds the newest texts with all these words. memo view --serve ranks.",
        ],
      };
    }
  }
  const readyMade = Object.entries(memory.data.screens).find(([name]) => name === screen);
  if (!readyMade) throw new Error("A saved page does not have this. Run memo view --serve.");
  return readyMade[1];
}
