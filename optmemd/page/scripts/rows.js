import { counted, element, present } from "./dom.js";
import { go, idOf, link, memoryOf, nameOf, placeOf } from "./place.js";
import { canOpen, PAGE } from "./source.js";

/** @param {string} memory @param {string | number} id */
export function idLink(memory, id) {
  const name = nameOf(memory, id);
  return canOpen(memory)
    ? link(placeOf(memory, id), "id", name)
    : element("span", "id quiet", name);
}

/** @param {Line} line */
export const stands = (line) =>
  line.kind === "note" && !(line.replaced_by || line.retracted || line.redacted);

/** The words to show for it, and their class. @param {Line} line @returns {[string, string]} */
export function wording(line) {
  if (line.kind === "damaged")
    return ["A damaged record. memo check --repair may recover it.", "absent"];
  if (line.kind === "missing") return ["Its summary is not written yet.", "absent"];
  if (line.moved) return ["It is in another memory now.", "absent"];
  if (line.redacted) return ["Its text was erased.", "absent"];
  if (line.withdrawn) return [line.text, "absent"];
  return [line.text, line.replaced_by || line.retracted ? "struck" : ""];
}

/** @param {Line} line */
export function tagsOf(line) {
  const memory = memoryOf(line);
  /** @param {string} label */
  const tag = (label, className = "") => element("span", `tag ${className}`, label);
  const successors = (line.replaced_by ?? []).map((id) => {
    const label = `replaced by ${nameOf(memory, id)}`;
    return canOpen(memory) ? link(placeOf(memory, id), "tag", label) : tag(label);
  });
  return present([
    line.author ? tag(`by ${line.author}`, "calm") : null,
    ...successors,
    line.retracted && tag(line.expired ? "expired" : "retracted"),
    line.redacted && tag(line.moved ? "moved" : "redacted"),
    !line.expired && line.until ? tag(`until ${line.until}`, "calm") : null,
    line.pinned && tag("pinned", "calm"),
    line.branch ? tag(`branch ${line.branch}`, "warn") : null,
    ...(line.gone ?? []).map((name) => tag(`gone: ${name}`, "warn")),
    ...Object.values(line.renamed ?? {}).map((path) => tag(`now ${path}`, "warn")),
    (line.kind === "stand-in" || line.kind === "missing") && tag("not compressed yet"),
  ]);
}

/** @param {Line} line @param {...Child} remarks */
export function row(line, ...remarks) {
  const [text, style] = wording(line);
  const size = line.last - line.first + 1;
  const id = idLink(memoryOf(line), idOf(line));
  id.dataset.step = id.textContent ?? "";
  const when = element("span", "when", size > 1 ? counted(size, "note") : line.date);
  const body = element(
    "span",
    "",
    element("bdi", `text ${style}`, text),
    ...tagsOf(line),
    ...remarks,
  );
  const node = element("div", "row", id, when, body);
  node.onclick = (event) => {
    const isOnAControl =
      event.target instanceof Element && event.target.closest("a, button, label");
    if (!isOnAControl && getSelection()?.isCollapsed && canOpen(memoryOf(line))) {
      go(placeOf(memoryOf(line), idOf(line)));
    }
  };
  return node;
}

/** @param {Line[]} lines @param {Line} [current] */
export function rows(lines, current) {
  const list = element("div", "rows");
  for (const line of lines) {
    const node = list.appendChild(row(line));
    node.classList.toggle("current", current !== undefined && idOf(line) === idOf(current));
  }
  return list;
}

/**
 * Marks these words in the rows' texts.
 * @param {HTMLElement} list @param {string[]} words @param {boolean} [inOthers] also within longer words
 */
export function withMarks(list, words, inOthers) {
  const escaped = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const any = `(${escaped.sort((a, b) => b.length - a.length).join("|")})`;
  const letter = "[\\p{Lu}\\p{Ll}\\p{N}]"; // scripts without spaces have no case
  const pattern = new RegExp(inOthers ? any : `(?<!${letter})${any}(?!${letter})`, "iu");
  for (const text of escaped.length ? list.querySelectorAll("bdi.text:not(.absent)") : []) {
    const pieces = (text.textContent ?? "").split(pattern);
    text.replaceChildren(...pieces.map((each, at) => (at % 2 ? element("mark", "", each) : each)));
  }
  return list;
}

/** @param {string} title @param {Line[]} lines @param {Line} [current] */
export const titledRows = (title, lines, current) =>
  lines.length ? [element("h3", "", title), rows(lines, current)] : [];

/** @param {Place} place @param {number} total */
export function pager(place, total) {
  const skip = Number(place.skip) || 0;
  /** @param {number} to @param {string} label */
  const turn = (to, label) => link({ ...place, skip: to > 0 ? `${to}` : "" }, "", label);
  const newer = skip ? turn(skip - PAGE, "← Newer") : element("span", "");
  return element("div", "pager", newer, skip + PAGE < total && turn(skip + PAGE, "Older →"));
}
