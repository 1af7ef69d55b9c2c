import { button, buttons, counted, element, heading, prose, quiet } from "../dom.js";
import { edit } from "../editor.js";
import { idOf, link, nameOf } from "../place.js";
import { tagsOf, titledRows, wording } from "../rows.js";

/** @param {Screens["block"]} block @param {Place} _place @param {Frame} frame */
export function drawBlock(block, _place, frame) {
  const { line, parts } = block;
  const period = [...new Set(block.span)].join(" to ");
  const conflict = link({ memory: frame.name, view: "conflicts" }, "tag warn", "in conflict");
  const label = line.kind === "summary" ? "Rewrite" : "Write";
  const action = block.can_be_written
    ? buttons(button(label, "e", () => rewrite(block, frame), "primary"))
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

/** @param {Screens["block"]} block @param {Frame} frame */
function rewrite({ line, stamp }, frame) {
  const action = { name: "rewrite", ids: [idOf(line)], stamps: [stamp] };
  const original = { text: line.kind === "summary" ? line.text : "" };
  edit(frame, `Summary ${nameOf(frame.name, idOf(line))}`, action, original, [
    [line.first, line.last],
  ]);
}
