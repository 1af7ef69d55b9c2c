import { element } from "./dom.js";

export const GLOBAL = "global";
export const TEAM = "@team"; // ends the name of a team's memory

/** @param {string} firstMemory @returns {Place} */
export function currentPlace(firstMemory) {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { memory: firstMemory, view: "wake", ...given };
}

/** @param {Place} place */
export function addressOf(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
}

/** @param {Place} place */
export function go(place) {
  location.hash = addressOf(place);
}

/** @param {Place} place @param {string} className @param {...Child} children */
export function link(place, className, ...children) {
  return Object.assign(element("a", className, ...children), { href: addressOf(place) });
}

/** @param {Line} line */
export const idOf = (line) =>
  line.first === line.last ? `${line.first}` : `${line.first}-${line.last}`;

/** As commands take it. @param {string} memory @param {string | number} id */
export const nameOf = (memory, id) => `#${memory === GLOBAL ? "" : `${memory}:`}${id}`;

/** @param {Line} line */
export const memoryOf = (line) => line.project ?? GLOBAL;

/** @param {string} memory @param {string | number} id @returns {Place} */
export function placeOf(memory, id) {
  return { memory, view: `${id}`.includes("-") ? "block" : "note", id: `${id}` };
}
