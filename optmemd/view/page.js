"use strict";
const $ = (id) => document.getElementById(id);
const memory = JSON.parse($("data").textContent);
const count = memory.texts.length;
const dates = memory.dates.flatMap(([date, length]) => Array(length).fill(date));
const [pins, retracted] = [new Set(memory.pins), new Set(memory.retracted)];
const prefix = memory.project ? `${memory.project}:` : "";
const conflicted = new Set(memory.conflicts.map((conflict) => conflict.block));
const PAGE = 200;
const MOST_BARS = 120;

// Text only ever enters the page through append(), as text.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}
const quiet = (text) => element("p", "quiet", text);
const number = (value) => value.toLocaleString("en");

function row(tag, id, aside, text, style, tags) {
  const words = element("span", `text ${style}`, text);
  words.dir = "auto";
  const marks = tags.filter(Boolean).map((label) => element("span", "tag", label));
  return element(tag, "row", element("span", "id", `#${prefix}${id}`), element("span", "quiet", aside),
    element("span", "", words, ...marks));
}

function noteRow(id) {
  const successors = memory.replaced[id];
  const text = memory.texts[id];
  const style = successors || retracted.has(id) ? "struck" : text === null ? "absent" : "";
  return row("div", id, dates[id], text ?? "damaged record", style, [
    successors && `replaced by #${prefix}${successors.join(`, #${prefix}`)}`,
    retracted.has(id) && "retracted",
    pins.has(id) && "pinned",
  ]);
}

function blockRow(size, first, standIn) {
  if (size === 1) return noteRow(first);
  const name = `${first}-${first + size - 1}`;
  const text = memory.summaries[size][first / size];
  const details = element("details", "", row("summary", name, `${number(size)} notes`,
    text ?? standIn ?? "", text ? "" : "absent",
    [!text && "not compressed yet", conflicted.has(prefix + name) && "conflict"]));
  details.addEventListener("toggle", () => {
    details.append(blockRow(size / 2, first), blockRow(size / 2, first + size / 2));
  }, { once: true });
  return details;
}

function paged(items, render, start = 0) {
  const nodes = items.slice(start, start + PAGE).map(render);
  if (start + PAGE >= items.length) return nodes;
  const more = element("button", "", `Show more of ${number(items.length - start - PAGE)}`);
  more.onclick = () => {
    const next = paged(items, render, start + PAGE);
    more.replaceWith(...next);
    next[0].tabIndex = -1;
    next[0].focus();
  };
  return [...nodes, more];
}

function topBlocks() {
  const blocks = [];
  for (let size = 2 ** 31, first = 0; size >= 1; size /= 2) {
    if (first + size <= count) {
      blocks.push(blockRow(size, first));
      first += size;
    }
  }
  return blocks;
}

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
let searchable;
function matchingNotes() {
  const words = folded($("filter").value).split(/\s+/).filter(Boolean);
  if (words.length) searchable ??= memory.texts.map((text, id) => folded(`#${prefix}${id} ${dates[id]} ${text}`));
  const ids = [];
  for (let id = count - 1; id >= 0; id--) {
    if (words.every((word) => searchable[id].includes(word))) ids.push(id);
  }
  return [quiet(`${number(ids.length)} of ${number(count)} notes, newest first.`), ...paged(ids, noteRow)];
}

function conflictSides({ block, versions }) {
  const [first, last] = block.slice(prefix.length).split("-").map(Number);
  const sides = versions.map((version) => element("div", "side",
    quiet(`${version.number}. ${version.machine}${version.shown ? ", shown" : ""}`),
    element("p", "text", version.text)));
  return element("div", "group", blockRow(last - first + 1, first), element("h2", "", "Competing summaries"),
    element("div", "sides", ...sides), quiet(`Settle it with: memo resolve ${block} --keep N`));
}

const needed = new Set(memory.needed.map(String));
const due = [...memory.needed];
for (const [size, texts] of Object.entries(memory.summaries)) {
  texts.forEach((text, slot) => {
    if (text === null && !needed.has(`${size},${slot * size}`)) due.push([Number(size), slot * size]);
  });
}
const corrected = [...new Set([...Object.keys(memory.replaced).map(Number), ...retracted, ...memory.redacted])]
  .sort((a, b) => b - a);

const views = {
  Wake: [null, () => [quiet(count ? "What an agent reads at the start of a session. Open a summary to look inside." : "No memories yet."),
    ...paged(memory.wake, (line) => blockRow(line.last - line.first + 1, line.first, line.text))]],
  Tree: [null, () => [quiet("The whole memory, from its largest summaries down to the notes."), ...topBlocks()]],
  Notes: [null, matchingNotes],
  Pins: [pins.size, () => [quiet("Shown in full in every wake."), ...memory.pins.map(noteRow)]],
  Corrections: [corrected.length, () => [quiet("Replaced, retracted and redacted notes."),
    ...paged(corrected, (id) => element("div", "group", ...[id, ...memory.replaced[id] ?? []].map(noteRow)))]],
  Due: [due.length, () => [quiet(`Blocks without a summary. The wake needs the first ${needed.size}.`),
    ...paged(due, ([size, first]) => blockRow(size, first))]],
  Conflicts: [conflicted.size, () => [quiet("Blocks that two machines summarised differently."),
    ...paged(memory.conflicts, conflictSides)]],
};

function show(name) {
  for (const tab of $("tabs").children) {
    tab.ariaSelected = String(tab.id === name);
    tab.tabIndex = tab.id === name ? 0 : -1;
  }
  $("panel").setAttribute("aria-labelledby", name);
  $("panel").replaceChildren(...views[name][1]());
}

// One stop for Tab, and the arrow keys inside it.
function withArrows(group, chosen) {
  group.onkeydown = (event) => {
    const buttons = [...group.querySelectorAll("button")];
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const next = buttons.at((buttons.indexOf(event.target) + step) % buttons.length);
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
    chosen?.(next);
  };
}

function drawChart() {
  const days = [...new Set(memory.dates.map(([date]) => date))].filter((day) => Date.parse(day) >= 0).sort();
  if (!days.length) return;
  const span = (Date.parse(days.at(-1)) - Date.parse(days[0])) / 864e5;
  const [length, unit] = span < MOST_BARS ? [10, "day"] : span < MOST_BARS * 30 ? [7, "month"] : [4, "year"];
  const bars = new Map();
  for (let day = 0; day <= span; day += length === 10 ? 1 : 14) {
    bars.set(new Date(Date.parse(days[0]) + day * 864e5).toISOString().slice(0, length), 0);
  }
  for (const [date, notes] of memory.dates) {
    bars.set(date.slice(0, length), (bars.get(date.slice(0, length)) ?? 0) + notes);
  }
  const most = Math.max(...bars.values());
  for (const [period, notes] of [...bars].sort()) {
    const bar = element(notes ? "button" : "div", "", ...notes ? [element("span")] : []);
    $("chart").append(bar);
    if (!notes) continue;
    bar.firstChild.style.height = `${100 * notes / most}%`;
    bar.title = bar.ariaLabel = `${period}: ${number(notes)} notes`;
    bar.tabIndex = -1;
    bar.onclick = () => {
      $("filter").value = period;
      show("Notes");
    };
  }
  $("chart").querySelector("button").tabIndex = 0;
  $("axis").append(...[days[0], `notes per ${unit}, at most ${number(most)}`, days.at(-1)]
    .map((label) => element("span", "", label)));
}

for (const [name, [total]] of Object.entries(views)) {
  const tab = element("button", "", total === null ? name : `${name} ${number(total)}`);
  Object.assign(tab, { id: name, role: "tab", onclick: () => show(name) });
  $("tabs").append(tab);
}
withArrows($("tabs"), (tab) => show(tab.id));
withArrows($("chart"));
$("filter").oninput = () => show("Notes");
$("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
};
document.onkeydown = (event) => {
  if (event.key === "/" && event.target !== $("filter")) {
    event.preventDefault();
    $("filter").focus();
  }
};
if (memory.project) document.title = document.querySelector("h1").textContent = `Memory of ${memory.project}`;
$("totals").append(`${number(count)} notes as of ${memory.made}, woken in ${memory.wake.length} lines`);
drawChart();
show("Wake");
