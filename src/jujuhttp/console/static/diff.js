// Diffs.

import { el } from "./dom.js";

const MOST_COLOURED_LINES = 5000;

export function diff(text) {
  const kindOf = (line) => (/^(@@|--- |\+\+\+ )/.test(line) ? "place" : { "+": "added", "-": "removed" }[line[0]] ?? "");
  const lines = text.replace(/\n$/, "").split("\n");
  const rest = lines.splice(MOST_COLOURED_LINES).join("\n");
  return el("pre", lines.map((line) => el(`span.${kindOf(line)}`, line || " ")), rest && el("span", rest));
}
