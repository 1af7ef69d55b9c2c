import { element } from "./dom.js";

export const GLOBAL = "global";
export const TEAM = "@team"; // ends the name of a team's memory

/** Where an address without a place leads. A saved page changes it. */
export const START = { memory: GLOBAL, view: "overview" };

/** @param {string} address @returns {Place} */
export const placeAt = (address) => ({
  ...START,
  ...Object.fromEntries(new URLSearchParams(address.slice(1))),
});

export const currentPlace = () => placeAt(location.hash);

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

/** @param {string} memory */
export const inWords = (memory) => (memory === GLOBAL ? "the global memory" : memory);

/** Without the project's name. @param {string} id */
export const bareId = (id) => id.slice(id.lastIndexOf(":") + 1);

/** @param {Line} line */
export const memoryOf = (line) => line.project ?? GLOBAL;

/** @param {string} memory @param {string | number} id @returns {Place} */
export function placeOf(memory, id) {
  return { memory, view: `${id}`.includes("-") ? "block" : "note", id: `${id}` };
}
