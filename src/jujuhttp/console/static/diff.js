// A diff's lines. Their numbers are drawn by the style sheet, so that copying takes only the text.

import { block, el } from "./dom.js";

const SIGNS = { added: "+", removed: "-", same: " " };
const KINDS = { "+": "added", "-": "removed", " ": "same" };
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
export const BLOCK_LINES = 400;

function piece([text, token, isChanged]) {
  return isChanged || token ? el(`${isChanged ? "mark" : "span"}.${token}`, text) : text;
}

function line({ kind, old, new: now, spans, lacksNewline }) {
  const text = el("span.text", SIGNS[kind] && el("span.sign", SIGNS[kind]), spans.map(piece));
  const node = el(`div.line.${kind}`, text);
  if (old) node.dataset.old = old;
  if (now) node.dataset.new = now;
  return lacksNewline ? [node, line({ kind: "note", spans: [["No newline at the end of the file"]] })] : node;
}

/** Some lines, as the timeline's API gives them. The browser lays many out only while they are in sight. */
export function lines(some) {
  const node = el(some.length > BLOCK_LINES / 2 ? "div.lines.long" : "div.lines", some.map(line));
  node.style.setProperty("--count", some.length);
  return node;
}

/** A line is added or removed only inside a hunk, whose header says how many lines it has. */
function parsed(text) {
  let [old, now, oldLeft, newLeft] = [0, 0, 0, 0];
  return text.replace(/\n$/, "").split("\n").map((each) => {
    const kind = KINDS[each[0]];
    const [inOld, inNew] = [kind !== "added", kind !== "removed"];
    if (kind && (!inOld || oldLeft > 0) && (!inNew || newLeft > 0)) {
      [oldLeft, newLeft] = [oldLeft - inOld, newLeft - inNew];
      return { kind, old: inOld && old++, new: inNew && now++, spans: [[each.slice(1)]] };
    }
    const hunk = each.match(HUNK);
    if (hunk) [old, oldLeft, now, newLeft] = hunk.slice(1).map((number) => Number(number ?? 1));
    else if (each[0] !== "\\") [oldLeft, newLeft] = [0, 0];
    return { kind: hunk ? "skipped" : /^(--- |\+\+\+ |\\)/.test(each) ? "note" : "heading", spans: [[each || " "]] };
  });
}

/** A preview, which may hold unified diffs. All of its text is shown. */
export function diff(text) {
  const all = parsed(text);
  if (!all.some((each) => each.kind === "skipped")) return block(text);
  const blocks = Array.from({ length: Math.ceil(all.length / BLOCK_LINES) }, (_, at) => all.slice(at * BLOCK_LINES, (at + 1) * BLOCK_LINES));
  return el("div.diff.preview", blocks.map(lines));
}
