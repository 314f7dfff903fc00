// The timeline's list: turns and the owner's saves, newest first, with a search and a choice of points to compare.

import { button, el, field, fill, form, live } from "./dom.js";
import { comparison, entryRow, following, isSave, isTurn, link, several, titleOf, turnSteps } from "./entries.js";
import { comparePage, entryPage } from "./review.js";

const PAGE = 30;
const RECENT = 3;
const MOST_NAMED = 3;
const MOST_AT_ONCE = 2000;

const opened = new Set();
/** By address, how far a list had been read, so that Back returns there. */
const places = new Map();

export function timeline(api, _, { id, query }) {
  if (id === "compare") return comparePage(api, query);
  return id ? entryPage(api, id, query) : list(api, query.get("q") ?? "");
}

export function recentChanges(api) {
  const node = el("div.stack");
  const show = live(node, (entries) => el("section.stack.tight", el("h2", "Recent changes"), el("div.entries", entries.map((each) => item(each, entryRow(each))))));
  const load = async () => {
    const entries = (await api.get("timeline/entries", { limit: 4 * RECENT })).filter((each) => each.source !== "first" && !isOnlyIgnored(each)).slice(0, RECENT);
    show(entries.length ? [entries] : []);
  };
  return [node, following(api, load, { look: false })];
}

function item(entry, ...children) {
  const kind = isTurn(entry) ? "turn" : isSave(entry) ? "save" : entry.cause === "rewind" ? "back" : "other";
  return el(`div.item.${kind}`, children);
}

function list(api, search) {
  const place = places.get(location.hash) ?? { count: PAGE, top: 0 };
  places.set(location.hash, place);
  const [picked, pick] = picking();
  const [rows, empty] = [el("div.entries"), el("div.stack")];
  const showEmpty = live(empty, (text) => el("p.empty", text));
  const show = live(rows, (each) => {
    if (typeof each === "string") return el("h2.day", each);
    if (Array.isArray(each)) return foldedRow(each, pick);
    return item(each, entryRow(each, { pick }), isTurn(each) && turnSteps(api, each, { pick, opened }));
  });
  let entries = [];
  const draw = (hasMore) => {
    show(search ? withDays(entries) : folded(withDays(entries)));
    showEmpty(entries.length ? [] : [search ? "No path, prompt or command has that in it." : "Nothing is recorded yet."]);
    more.hidden = !hasMore;
  };
  const load = async () => {
    const limit = Math.min(place.count, MOST_AT_ONCE);
    entries = await api.get("timeline/entries", { search, limit });
    draw(entries.length === limit);
    if (place.top) scrollTo(0, place.top);
    place.top = 0;
  };
  const older = async () => {
    const found = await api.get("timeline/entries", { search, limit: PAGE, before: entries.at(-1).order });
    entries.push(...found);
    place.count = entries.length;
    draw(found.length === PAGE);
  };
  const more = Object.assign(button("Show older", older), { hidden: true });
  rows.onclick = ({ target, ctrlKey, metaKey }) => {
    if (target.closest("a") && !(ctrlKey || metaKey)) place.top = scrollY;
  };
  return [[searchBar(search), rows, empty, el("div", more), picked], following(api, load)];
}

function searchBar(search) {
  const words = field("", { value: search, placeholder: "A path, a prompt or a command", ariaLabel: "Search the timeline" }).control;
  const go = () => {
    const q = words.value.trim();
    location.hash = q ? `timeline?${new URLSearchParams({ q })}` : "timeline";
  };
  return el("div.toolbar", form("Search", go, words), link("a.button", "#timeline/compare", "Compare…"));
}

function withDays(entries) {
  const dayOf = (date) => date.toLocaleDateString([], { dateStyle: "full" });
  const [today, seen] = [dayOf(new Date()), new Set()];
  return entries.flatMap((entry) => {
    const day = dayOf(new Date(entry.time));
    return seen.has(day) || !seen.add(day) ? [entry] : [day === today ? "Today" : day, entry];
  });
}

function isOnlyIgnored(entry) {
  return isSave(entry) && !entry.names.length && Object.keys(entry.summary.counts).join() === "ignored";
}

/** A dev server's log changes at every point, so each run of such changes becomes one list. */
function folded(rows) {
  const found = [];
  for (const row of rows) {
    if (!isOnlyIgnored(row)) found.push(row);
    else if (Array.isArray(found.at(-1))) found.at(-1).push(row);
    else found.push([row]);
  }
  return found.map((row) => (Array.isArray(row) && row.length === 1 ? row[0] : row));
}

function foldedRow(run, pick) {
  const paths = [...new Set(run.flatMap((each) => each.summary.paths))];
  const named = paths.slice(0, MOST_NAMED).join(", ") + (paths.length > MOST_NAMED ? " and others" : "");
  const summary = el("summary", el("span", `${several(run.length, "change")} to ignored files: `, el("bdi", named)));
  const node = el("details.turn-steps", summary, el("div.steps", run.map((each) => entryRow(each, { pick }))));
  node.open = run.some((each) => opened.has(each.id));
  node.ontoggle = () => run.forEach((each) => opened[node.open ? "add" : "delete"](each.id));
  return el("div.item.folded", node);
}

/** A bar that leads to the comparison of the last two ticked points, and a function that makes their boxes. */
function picking() {
  const bar = el("div.picked");
  let chosen = [];
  const draw = () => {
    for (const box of document.querySelectorAll("input.pick")) box.checked = chosen.some((each) => each.pointId === box.value);
    const [from, to] = chosen.toSorted((a, b) => a.order - b.order).map((each) => each.pointId);
    const hint = el("span.grow", to ? "The folder after each of these two." : "Tick another, or compare this one with now.");
    fill(bar, from && [hint, link("a.button.primary", comparison(from, to), to ? "Compare the two" : "Compare with now")]);
  };
  const pick = (entry) => {
    const checked = chosen.some((each) => each.pointId === entry.pointId);
    const box = Object.assign(el("input.pick"), { type: "checkbox", value: entry.pointId, checked, disabled: !entry.pointId });
    Object.assign(box, { title: "Choose for a comparison", ariaLabel: `Compare: ${titleOf(entry)}` });
    box.onchange = () => {
      chosen = [...chosen.filter((each) => each.pointId !== entry.pointId), ...(box.checked ? [entry] : [])].slice(-2);
      draw();
    };
    return box;
  };
  return [bar, pick];
}
