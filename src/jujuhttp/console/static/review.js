// The page of one turn or point, and that of a comparison.

import { button, el, field, fill, form, live, time, warnings } from "./dom.js";
import { addressOf, author, causeOf, comparison, following, isSave, isTurn, kinds, labels, lineCounts, link, titleOf, turnSteps } from "./entries.js";
import { changedFiles } from "./files.js";
import { outcomes, takeBack } from "./taking-back.js";

const FEW_STEPS = 6;
const NOW = "now";

const back = () => link("a.crumb", "#timeline", "‹ All turns");
const totals = (summary) => el("span.totals", kinds(summary), lineCounts(summary));

/** Runs `work`, and shows in `node` why it failed. It does not hold up the frame's polling. */
const showingFailure = (node, work) => work().catch((error) => fill(node, warnings([error.message])));

export function entryPage(api, id, query) {
  const [head, steps, body] = [el("div.stack"), el("div.stack"), el("div.stack", el("p.faint", "Loading…"))];
  const showHead = live(head, (found) => heading(api, found, query.get("done")));
  const opened = new Set();
  let drawn = null;
  const load = async () => {
    const { files, ...found } = await api.get("timeline/changes", { id });
    const { entry } = found;
    showHead([found]);
    if (drawn >= entry.order) return;
    if (drawn === null && entry.points <= FEW_STEPS) opened.add(id);
    drawn = entry.order;
    fill(steps, isTurn(entry) && turnSteps(api, entry, { opened }));
    const nothing = entry.source === "first" ? "The timeline begins here." : "No file differs from before.";
    fill(body, files.length ? changedFiles(api, { id }, files) : el("p.empty", nothing));
  };
  const loadOrTell = () => {
    load().catch((error) => {
      drawn = null;
      fill(body, warnings([error.message]));
    });
  };
  return [el("div.review.stack", back(), head, steps, body), following(api, loadOrTell)];
}

function heading(api, { entry, start, summary }, done) {
  const what = isTurn(entry) ? "turn" : isSave(entry) ? "save" : "change";
  const undo = () => takeBack(api, "undo", entry.id, { question: `Undo this ${what}?`, about: "What came later stays." });
  const about = isTurn(entry) ? "The whole folder goes back to just before this turn." : "The whole folder goes back to this point.";
  const rewind = () => takeBack(api, "rewind", entry.id, { question: "Rewind to here?", about });
  const canRewind = entry.pointId && (start || !isTurn(entry));
  const related = [
    !isTurn(entry) && entry.turnId && el("span", "In the turn ", link("a", addressOf(entry.turnId), el("bdi", entry.turnLabel || entry.turnId))),
    entry.subject && link("a", addressOf(entry.subject[0]), entry.label.startsWith("Undo") ? "What it undid" : "Where it went"),
    entry.jobId?.startsWith("job_") && link("a", `#jobs/${entry.jobId}`, "Its output"),
    entry.pointId && link("a", comparison(entry.pointId), "Compare with now"),
  ];
  return el(
    "div.stack",
    done && entry.cause === "rewind" && outcome(api, entry, start, done),
    el(
      "div.review-head",
      el(
        "div.about",
        el("h2", el("bdi", titleOf(entry)), " ", labels(entry)),
        el("div.meta", entry.source !== "first" && author(entry), !isTurn(entry) && causeOf(entry), time(entry.time), totals(summary), el("code", entry.id), related),
      ),
      el("div.row", entry.canUndo && button(`Undo this ${what}`, undo), canRewind && Object.assign(button("Rewind to here", rewind), { title: about })),
    ),
    !entry.pointId && entry.canUndo && el("p.faint", "This change is older than the timeline's first point, so it can be undone but not rewound to."),
  );
}

/** What has just been done, and the way back from it. */
function outcome(api, entry, before, done) {
  const isRewind = done === "rewind" && before;
  const about = isRewind ? "The whole folder goes back to just before the rewind." : "What was undone comes back.";
  const goBack = () => takeBack(api, isRewind ? "rewind" : "undo", isRewind ? before.id : entry.id, { question: "Take that back?", about });
  const { notRestored = [], warnings: notes = [] } = outcomes.get(entry.id) ?? {};
  return el(
    "div.outcome.stack.tight",
    el("div.row", el("strong.grow", isRewind ? "Rewound." : "Undone."), entry.canUndo && button("Take that back", goBack)),
    warnings([...notRestored.map(({ path, reason }) => `Not restored: ${path}, as ${reason}.`), ...notes]),
  );
}

export function comparePage(api, query) {
  const [start, end] = ["from", "to"].map((name) => query.get(name) ?? "");
  const known = Object.assign(el("datalist"), { id: "known-points" });
  const from = field("From", { value: start, required: true, placeholder: "A point, a mark, 20m or 14:05" });
  const to = field("To", { value: end, placeholder: NOW });
  for (const { control } of [from, to]) control.setAttribute("list", known.id);
  const body = el("div.stack", start && el("p.faint", "Loading…"));
  const load = async () => {
    const found = await api.get("timeline/changes", { start, end });
    const side = (entry, isNow) => (isNow ? NOW : [link("a", addressOf(entry.id), el("bdi", titleOf(entry))), " ", time(entry.time)]);
    const ends = el("div.meta", el("span", "From after ", side(found.start), end ? " to after " : " to ", side(found.end, !end)), totals(found.summary));
    const pinned = { start: found.selection.start, end: found.selection.end };
    fill(body, ends, found.files.length ? changedFiles(api, pinned, found.files) : el("p.empty", "The folder is the same at both."));
  };
  const go = () => {
    const address = comparison(from.control.value.trim(), to.control.value.trim());
    if (address === location.hash) return showingFailure(body, load);
    location.hash = address;
  };
  const suggest = async () => {
    const entries = (await api.get("timeline/entries", { limit: 30 })).filter((each) => each.pointId);
    const options = entries.flatMap((each) => [...each.names, each.pointId].map((value) => Object.assign(el("option", titleOf(each)), { value })));
    fill(known, options);
  };
  if (start) showingFailure(body, load);
  return [el("div.review.stack", back(), el("h2", "Compare two points"), form("Compare", go, from, to), known, body), following(api, suggest)];
}
