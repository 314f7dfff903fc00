// How a turn or a point is named and summed up, wherever it is shown.

import { button, el, fill, tag, time, warnings } from "./dom.js";

const POINTS_AT_ONCE = 50;
const CAUSES = { edit: "edit", command: "command", background: "in the background" };

export const number = (value) => value.toLocaleString("en");
export const several = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const link = (name, href, ...children) => Object.assign(el(name, children), { href });
export const addressOf = (id) => `#timeline/${encodeURIComponent(id)}`;
export const comparison = (from, to) => `#timeline/compare?${new URLSearchParams(to ? { from, to } : { from })}`;
export const isTurn = (entry) => entry.id.startsWith("turn_");
export const isSave = (entry) => entry.source === "outside";

export function titleOf(entry) {
  const { paths, counts, git } = entry.summary;
  if (entry.source === "gap") return `Not recorded: ${entry.label}`;
  if (entry.subject?.[1]) {
    const isOfTurn = entry.subject[0].startsWith("turn_");
    const verb = entry.label.startsWith("Undo") ? "Undo" : isOfTurn ? "Rewind to before" : "Rewind to";
    return `${verb} “${entry.subject[1]}”`;
  }
  const more = (counts.file ?? 0) + (counts.ignored ?? 0) + (counts.secret ?? 0) - paths.length;
  const named = paths.join(", ") + (more > 0 ? ` and ${number(more)} more` : "");
  if (isSave(entry)) return named ? `You changed ${named}` : `You used git: ${git.join("; ")}`;
  return entry.label || named || (isTurn(entry) ? "A turn with no prompt" : "A change");
}

/** A client chooses its own name, so only the owner's has this look. */
export function author(entry) {
  if (entry.isOwners) return el("span.author.you", "You");
  return el("bdi.author", entry.by);
}

export function lineCounts({ added, removed, isCounted = true }) {
  if (!added && !removed) return null;
  const part = (name, sign, count) => count > 0 && el(`span.${name}`, sign + number(count));
  return el("span.counts", !isCounted && el("span.faint", "at least"), part("plus", "+", added), " ", part("minus", "−", removed));
}

export function kinds({ counts }) {
  return [
    counts.file && several(counts.file, "file"),
    counts.ignored && `${number(counts.ignored)} ignored`,
    counts.secret && several(counts.secret, "secret"),
  ].filter(Boolean).join(", ");
}

export const labels = (entry) => [
  entry.isUndone && tag("undone", "wary"),
  entry.names.map((name) => el("bdi.tag.name", name)),
];

export const causeOf = (entry) => CAUSES[entry.cause] && el("span", CAUSES[entry.cause]);

/** One line for a turn or a point. `pick` gives the box that chooses it for a comparison. */
export function entryRow(entry, { pick = () => null, inTurn = false } = {}) {
  const isCommand = inTurn && entry.cause !== "edit";
  const isBare = ["first", "gap"].includes(entry.source);
  const title = el(isCommand ? "code" : "bdi", titleOf(entry));
  const facts = [!inTurn && !isBare && author(entry), !isTurn(entry) && causeOf(entry), time(entry.time)];
  const about = [kinds(entry.summary), ...entry.summary.git.map((words) => `git: ${words}`)].filter(Boolean);
  return el(
    `div.entry.${inTurn ? "step" : ""}.${entry.isUndone ? "undone" : ""}`,
    el(
      "div.about",
      el("div.headline", entry.source === "gap" ? el("span.title.minus", title) : link("a.title", addressOf(entry.id), title), labels(entry)),
      el("div.meta", facts, about.map((text) => el("span", text))),
    ),
    lineCounts(entry.summary),
    pick(entry),
  );
}

/** A turn's commands and edits, which are fetched when it is opened. */
export function turnSteps(api, turn, { pick, opened }) {
  const list = el("div.steps");
  const node = el("details.turn-steps", el("summary", several(turn.points, "step")), list);
  let count = 0;
  const load = async () => {
    const found = await api.get("timeline/points", { id: turn.id, offset: count, limit: POINTS_AT_ONCE });
    count += found.length;
    more.before(...found.map((each) => entryRow(each, { pick, inTurn: true })));
    more.hidden = count >= turn.points;
  };
  const more = Object.assign(button("Show later steps", load), { hidden: true });
  list.append(more);
  let isAsked = false;
  node.ontoggle = () => {
    opened[node.open ? "add" : "delete"](turn.id);
    if (!node.open || isAsked) return;
    isAsked = true;
    load().catch((error) => fill(list, warnings([error.message])));
  };
  node.open = opened.has(turn.id);
  return node;
}

/** Gives a function to poll with. It runs `load` at first, and then whenever the timeline has changed. */
export function following(api, load, { look = true } = {}) {
  let [seen, hadFocus] = [null, false];
  return async () => {
    // The owner comes back from their editor, and expects to see what they saved.
    const isBack = seen === null || (document.hasFocus() && !hadFocus);
    hadFocus = document.hasFocus();
    const revision = await api.get("timeline/revision", { look: look && isBack });
    if (revision === seen) return;
    await load();
    seen = revision;
  };
}
