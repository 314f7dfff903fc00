// A list of changed files, and their diffs. Lines are fetched as they come near the screen.

import { BLOCK_LINES, lines } from "./diff.js";
import { button, el, fill, tag } from "./dom.js";
import { lineCounts, number } from "./entries.js";

const FILES_AT_ONCE = 100;
const OPS = { create: ["A", "added"], modify: ["M", "changed"], delete: ["D", "deleted"] };
const ORDER = ["file", "git", "secret", "ignored"];

const loaders = new WeakMap();
const nearScreen = new IntersectionObserver(
  (seen) => {
    for (const { target, isIntersecting } of seen) {
      if (isIntersecting || !target.isConnected) nearScreen.unobserve(target);
      if (isIntersecting) loaders.get(target)();
    }
  },
  { rootMargin: "1000px" },
);

export const nameOf = (file) => file.path + (file.type === "directory" && file.kind !== "git" ? "/" : "");
export const kindTag = (file) => file.kind !== "file" && tag(file.kind, file.kind === "secret" ? "wary" : "");
const opSign = ({ op }) => Object.assign(el(`span.op.${op}`, OPS[op][0]), { title: OPS[op][1], role: "img", ariaLabel: OPS[op][1] });

/** `selection` says which changes these are, as the API takes it. */
export function changedFiles(api, selection, unsorted) {
  const files = ORDER.flatMap((kind) => unsorted.filter((file) => file.kind === kind));
  const [index, sections] = [el("div.file-index"), el("div.files")];
  Object.assign(index, { role: "navigation", ariaLabel: "Changed files" });
  const showMore = () => {
    const at = sections.childElementCount;
    for (const file of files.slice(at, at + FILES_AT_ONCE)) {
      const section = fileSection(api, selection, file);
      sections.append(section);
      index.append(indexRow(file, section));
    }
    const left = files.length - sections.childElementCount;
    more.hidden = !left;
    fill(more, `Show more files (${number(left)} left)`);
  };
  const more = button("", showMore);
  showMore();
  return el("div.changes", index, el("div.stack", sections, more));
}

function indexRow(file, section) {
  const [, folder, name] = nameOf(file).match(/^(.*\/)?([^/]+\/?)$/s);
  const go = () => {
    section.open = true;
    section.scrollIntoView();
    section.firstChild.focus({ preventScroll: true });
  };
  const label = [opSign(file), el("span.grow", el("bdi", name), folder && el("bdi.folder", folder)), kindTag(file) || lineCounts(file)];
  return Object.assign(button(label, go), { title: file.path });
}

function fileSection(api, selection, file) {
  const body = el("div.diff");
  const note = (...text) => el("p.file-note", text);
  const fetchFrom = (offset, whole) => api.get("timeline/file", { ...selection, key: file.key, offset, limit: BLOCK_LINES, whole });

  /** A space of about the height of `count` lines, which gives way to what `load` makes. */
  const later = (count, load) => {
    const space = el("div.lines.waiting");
    space.style.setProperty("--count", count);
    const failed = (error) => note(error.message, " ", button("Try again", () => show(false)));
    loaders.set(space, async () => space.replaceWith(...[await load().catch(failed)].flat(Infinity)));
    nearScreen.observe(space);
    return space;
  };
  const first = async (whole) => {
    const found = await fetchFrom(0, whole);
    const rest = [];
    for (let at = BLOCK_LINES; at < found.total; at += BLOCK_LINES) {
      rest.push(later(Math.min(BLOCK_LINES, found.total - at), async () => lines((await fetchFrom(at, whole)).lines)));
    }
    wholeFile.hidden = !whole && !found.lines.some((each) => each.kind === "skipped");
    const notes = found.total || found.notes.length ? found.notes : [file.op === "modify" ? "No line has changed." : "It is empty."];
    return [notes.map((text) => note(text)), found.total ? lines(found.lines) : [], rest];
  };
  const show = (whole) => {
    wholeFile.ariaPressed = `${whole}`;
    fill(body, later(Math.min(BLOCK_LINES, (file.added ?? 10) + (file.removed ?? 0) + 6), () => first(whole)));
  };
  const wholeFile = Object.assign(button("Whole file", () => show(wholeFile.ariaPressed !== "true"), "quiet"), { hidden: true });

  const happened = `It was ${OPS[file.op][1]}${file.summary ? `, is ${file.summary}` : ""}.`;
  if (file.kind === "git") fill(body, note(file.summary || happened));
  else if (file.kind === "secret") fill(body, note(happened, " A secret's contents are never shown."));
  else if (file.type === "directory" || file.summary) fill(body, note(happened));
  else if (file.kind === "ignored") fill(body, note(happened, " ", button("Show its lines", () => show(false), "quiet")));
  else show(false);
  const head = el("summary", opSign(file), el("code.grow", el("bdi", nameOf(file))), kindTag(file), wholeFile, lineCounts(file));
  return Object.assign(el("details.file", head, body), { open: true });
}
