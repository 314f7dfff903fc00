// An undo or a rewind: what it would do, the owner's choice of files, and doing that.

import { ask, button, el, field, fill, notify, tag, warnings } from "./dom.js";
import { addressOf, number, several } from "./entries.js";
import { kindTag, nameOf } from "./files.js";

const ROWS_AT_ONCE = 100;
const FATES = { create: "Comes back", modify: "Goes back to how it was", delete: "Is removed" };
const AUTHORS = { owner: "you", "owner's command": "a command of yours", background: "a background job or you" };

/** By the id of the change that it made, what an undo or a rewind had to report. */
export const outcomes = new Map();

const authorsOf = (file) => (file.by ? file.by.split(", ") : []);
const isOwners = (file) => authorsOf(file).some((name) => name === "owner" || name === "background");
// A list that is cut must still show git, secrets and the owner's own work.
const concern = (file) => (isOwners(file) && file.kind !== "ignored" ? 0 : { git: 1, secret: 1, file: 2, ignored: 3 }[file.kind]);

/** `action` is "undo" or "rewind". If the folder changes meanwhile, the owner is shown it anew. */
export async function takeBack(api, action, id, { question, about }) {
  const unticked = new Set();
  for (let changed = null; ; ) {
    const offer = await api.post(`timeline/offer-${action}`, { id });
    const verb = action === "rewind" ? "Rewind" : offer.conflicts.length ? "Undo the rest" : offer.merged.length ? "Undo and merge" : "Undo";
    const body = offer.files.length ? [el("p.faint", about, " Untick what should stay as it is now."), choice(offer, unticked)] : el("p", "Nothing would change.");
    const shown = el("div.offer.stack", changed && warnings([changed]), cautions(offer), body, warnings(offer.warnings));
    if (!(await ask(question, offer.files.length && verb, shown))) return;
    const keep = offer.files.flatMap((file, at) => (unticked.has(file.key) ? [at] : []));
    if (keep.length === offer.files.length) return notify("Nothing was ticked, so nothing was done.");
    try {
      const done = await api.post("timeline/accept", { id: offer.id, keep });
      if (!done.changesetId) return notify(["Nothing was changed.", ...done.warnings].join(" "));
      outcomes.set(done.changesetId, done);
      location.hash = `${addressOf(done.changesetId)}?done=${action}`;
      return;
    } catch (error) {
      if (error.code !== "FILE_CHANGED") throw error;
      changed = "The folder changed while you looked, so nothing was done. This is what would happen now.";
    }
  }
}

function cautions({ files, merged, conflicts, notRestored }) {
  const some = (paths) => paths.slice(0, 10).join(", ") + (paths.length > 10 ? ` and ${number(paths.length - 10)} more` : "");
  const own = files.filter(isOwners).length;
  const reasons = Map.groupBy(notRestored, (each) => each.reason);
  return warnings(
    [
      own && `Your own work is in ${several(own, "file")} below.`,
      merged.length && `Changed since, but in other lines: ${some(merged)}. A merge keeps those later changes.`,
      conflicts.length && `Left alone, as later changes cannot be merged: ${some(conflicts)}.`,
      ...[...reasons].map(([reason, all]) => `Cannot come back: ${some(all.map((each) => each.path))}, as ${reason}.`),
    ].filter(Boolean),
  );
}

/** A box for each file, by what happens to it. `unticked` holds the keys of those that stay. */
function choice(offer, unticked) {
  const boxes = new Map();
  const set = (file, isTicked) => {
    unticked[isTicked ? "delete" : "add"](file.key);
    if (boxes.has(file)) boxes.get(file).checked = isTicked;
  };
  const row = (file) => {
    const whose = authorsOf(file).map((name) => (Object.hasOwn(AUTHORS, name) ? AUTHORS[name] : name)).join(", ");
    const what = file.kind === "git" && file.op !== "modify" ? "the whole repository" : file.summary;
    const label = field(
      [
        el("span.grow", el("code", el("bdi", nameOf(file))), " ", kindTag(file), offer.merged.includes(file.path) && tag("merged"), what && el("span.faint", " ", what)),
        whose && el(`bdi.whose.${isOwners(file) ? "own" : ""}`, `changed by ${whose}`),
      ],
      { type: "checkbox", checked: !unticked.has(file.key) },
    );
    boxes.set(file, label.control);
    // What lies in a folder stays with it.
    label.control.onchange = ({ target: { checked } }) => {
      const goesAlong = (other) => (checked ? file.key.startsWith(`${other.key}/`) : other.key.startsWith(`${file.key}/`));
      for (const each of [file, ...offer.files.filter(goesAlong)]) set(each, checked);
    };
    return label;
  };
  return Object.entries(FATES).map(([op, fate]) => {
    const files = offer.files.filter((file) => file.op === op).sort((a, b) => concern(a) - concern(b));
    const rows = el("div.choices");
    const showMore = () => {
      rows.append(...files.slice(rows.childElementCount, rows.childElementCount + ROWS_AT_ONCE).map(row));
      const left = files.length - rows.childElementCount;
      Object.assign(fill(more, `Show more (${number(left)} left)`), { hidden: !left });
    };
    const more = button("", showMore, "quiet");
    showMore();
    return files.length > 0 && el(`section.fate.${op}`, el("h3", fate, " ", el("span.faint", number(files.length))), rows, more);
  });
}
