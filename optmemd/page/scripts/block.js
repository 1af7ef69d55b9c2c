import { act } from "./acting.js";
import { openEditor } from "./dialogs.js";
import { button, buttons, counted, element, heading, prose, quiet } from "./dom.js";
import { idOf, link, nameOf } from "./place.js";
import { tagsOf, titledRows, wording } from "./rows.js";
import { read } from "./source.js";

/** @param {Screens["block"]} block @param {Place} place @param {Frame} frame */
export function drawBlock(block, place, frame) {
  const { line, parts } = block;
  const period = [...new Set(block.span)].join(" to ");
  const conflict = link({ memory: frame.name, view: "conflicts" }, "tag", "in conflict");
  const label = line.kind === "summary" ? "Rewrite" : "Write";
  const action = block.can_be_written
    ? buttons(button(label, "e", () => rewrite(block, place, frame), "primary"))
    : quiet("Its halves need their summaries first.");
  return [
    heading(
      `Summary ${nameOf(frame.name, idOf(line))}`,
      counted(line.last - line.first + 1, "note"),
      period && `, ${period}`,
    ),
    element(
      "section",
      "card",
      prose(...wording(line)),
      element("p", "", ...tagsOf(line), block.has_conflict && conflict),
      !frame.readonly && !block.has_conflict && action,
    ),
    ...titledRows(parts[0].first === parts[0].last ? "Its notes" : "Its halves", parts),
    ...titledRows("Summaries over it", block.above),
  ];
}

/** @param {Screens["block"]} block @param {Place} place @param {Frame} frame */
function rewrite({ line, stamp }, place, frame) {
  let stamps = [stamp];
  const isWritten = line.kind === "summary";
  openEditor({
    title: `Summary ${nameOf(frame.name, idOf(line))}`,
    explanation: isWritten
      ? "The summaries over it are dropped, to be written again."
      : "Sum up its parts.",
    text: isWritten ? line.text : "",
    frame,
    quotes: (id) => line.first <= id && id <= line.last,
    save: (text, allow_secret) =>
      act(frame.name, { name: "rewrite", ids: [idOf(line)], stamps, text, allow_secret }),
    async lookAgain() {
      const now = await read("block", place);
      stamps = [now.stamp];
      return now.line.text;
    },
  });
}
