// What stands around every screen: the choice of memory and view, the search box and the theme.
import { anywhere, button, byId, counted, element, number } from "./dom.js";
import { addNote } from "./editor.js";
import { redraw } from "./keys.js";
import { addressOf, currentPlace, GLOBAL, go, link, placeOf, START, TEAM } from "./place.js";
import { canOpen, snapshot } from "./source.js";

const LISTS = [
  "overview",
  "wake",
  "notes",
  "summaries",
  "pins",
  "corrections",
  "review",
  "conflicts",
  "trial",
  "recalled",
  "stats",
  "team",
];
const LIVE_ONLY = ["overview", "review", "trial", "recalled", "stats"];
const TYPING_PAUSE_MS = 250;
const AN_ID = /^#(?:([^\s:]+):)?(\d+(?:-\d+)?)$/;

/** @param {Frame} frame @param {Place} place */
export function drawFrame(frame, place) {
  const options = frame.memories.map((each) => {
    const label = `${each.name === GLOBAL ? "Global" : each.name} (${counted(each.notes, "note")})`;
    return new Option(label, each.name, false, each.name === frame.name);
  });
  byId("memory").replaceChildren(...options);
  const section = { note: "notes", block: "summaries" }[place.view] ?? place.view;
  const views = LISTS.filter((view) => hasView(frame, view)).map((view) => {
    const count = frame.counts[view] > 0 && element("span", "quiet", number(frame.counts[view]));
    const entry = link(
      { memory: frame.name, view },
      "",
      view === "trial" ? "Try a prompt" : view[0].toUpperCase() + view.slice(1),
      count,
    );
    return Object.assign(entry, { ariaCurrent: view === section ? "page" : null });
  });
  redraw(byId("views"), () => views);
  const add = anywhere(button("New note", "n", () => addNote(frame), "primary"));
  byId("add").replaceChildren(...(frame.readonly || frame.name.endsWith(TEAM) ? [] : [add]));
  const own = frame.memories.find((each) => each.name === frame.name);
  const mode = snapshot ? `Saved on ${snapshot.made}.\nRead-only.` : frame.readonly && "Read-only.";
  byId("about").textContent = [own?.folder, own?.private && "Private.", mode]
    .filter(Boolean)
    .join("\n");
  byId("everywhere").hidden = frame.memories.length < 2;
}

/** @param {Frame} frame @param {string} view */
function hasView({ name, memories }, view) {
  if (view !== "team") return !(snapshot && LIVE_ONLY.includes(view));
  const isInATeam = name.endsWith(TEAM) || memories.some((each) => each.name === name + TEAM);
  return snapshot ? isInATeam : name !== GLOBAL;
}

/** So that the history and bookmarks tell places apart. No note's text gets there. @param {Place} place */
export function showTitle(place) {
  const memory = byId("memory").value || GLOBAL;
  const screen =
    !["wake", START.view].includes(place.view) && byId("panel").querySelector("h2")?.textContent;
  const whole = memory === GLOBAL ? "Memory" : `Memory of ${memory}`;
  document.title = screen ? `${screen} · ${whole}` : whole;
}

/** @param {Place} place */
export function showQuery(place) {
  const query = place.view === "search" ? (place.q ?? "") : "";
  if (byId("query").value.trim() !== query) byId("query").value = query;
  if (place.view === "search") byId("all").checked = Boolean(place.all);
}

export function listenToFrame() {
  byId("memory").onchange = () => {
    const { view, q = "", all = "" } = currentPlace();
    const keepsItsView = view === "search" || (LISTS.includes(view) && view !== "team");
    go({ memory: byId("memory").value, view: keepsItsView ? view : START.view, q, all });
  };
  let timer = 0;
  byId("query").oninput = byId("all").onchange = () => {
    clearTimeout(timer);
    if (!byId("query").value.startsWith("#")) timer = setTimeout(search, TYPING_PAUSE_MS);
  };
  byId("views").onclick = () => clearTimeout(timer);
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    clearTimeout(timer);
    byId("panel").focus({ preventScroll: true });
    search();
  };
  const root = document.documentElement.dataset;
  if (localStorage.theme) root.theme = localStorage.theme;
  byId("theme").onclick = () => {
    const isDark = root.theme
      ? root.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    root.theme = localStorage.theme = isDark ? "light" : "dark";
  };
}

/** One step of the history, however often the query is changed. */
function search() {
  const { view } = currentPlace();
  const memory = byId("memory").value; // the address may name one that is gone
  const q = byId("query").value.trim();
  const [, project, id] = q.match(AN_ID) ?? [];
  const results = {
    memory,
    view: q ? "search" : "notes",
    q,
    all: q && byId("all").checked ? "1" : "",
  };
  // A bare id is shown only on global notes. A project's saved page has none.
  if (id) go(placeOf(project ?? (canOpen(GLOBAL) ? GLOBAL : memory), id));
  else if (view === "search") location.replace(addressOf(results));
  else if (q) go(results);
}
