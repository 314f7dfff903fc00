// The page is built from nodes and never from markup, so nobody's text can become part of it.

import { guardingClicks } from "./clicks.js";

// Control characters, and what reorders or hides text.
const ACTIVE = /[^\P{Cc}\t\n]|[\p{Bidi_Control}\p{Cs}\p{Zl}\p{Zp}\u200b\u2060-\u206f\ufeff\ufff9-\ufffb\u{e0000}-\u{e007f}]/gu;
const NOTICE_MS = 8000;
const PAGE = 40;
const CONTROLS = "a, button, input, select, summary";

export const escaped = (text) => text.replace(ACTIVE, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

/** Replace what a node holds. A child that is false or null is left out. */
export function fill(node, ...children) {
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  node.replaceChildren(...kept.map((child) => (child instanceof Node ? child : escaped(`${child}`))));
  return node;
}

/** `name` is a tag and its classes, as in "div.card". */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, ...children);
}

export const tag = (text, tone = "") => el(`span.tag.${tone}`, text.replaceAll("_", " "));
export const facts = (pairs) => el("dl", Object.entries(pairs).map(([name, value]) => [el("dt", name), el("dd", value)]));
export const warnings = (texts) => texts.map((text) => el("p.warning", text));
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const block = (text) => el("pre", el("span", text));
export const link = (text, href) => Object.assign(el("a.link", text), { href });
export const section = (title, about, ...body) => el("section.card.stack", el("h2", title), el("p.faint", about), body);

/** A client chooses its own name, so its id stands beside that. */
export const who = ({ name, principal }) => el("span.who", el("bdi", name ?? principal), name && [" ", el("code.faint", principal)]);

/** Marks what an element of a `live` list is about, so that its focus outlasts a change to it. */
export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

export function time(iso) {
  const date = new Date(iso);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
  return Object.assign(el("time", text), { dateTime: iso });
}

/** Runs `work` once at a time, and shows what it throws. */
function acting(control, work) {
  return async (event) => {
    event.preventDefault();
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    // The last action's notice must not pass for this one's.
    if (!control.closest("dialog")) notify("");
    await Promise.resolve().then(work).catch((error) => notify(error.message, { failed: true }));
    control.ariaBusy = null;
  };
}

export function button(label, work, kind = "") {
  const node = Object.assign(el(`button.${kind}`, label), { type: "button" });
  node.onclick = acting(node, work);
  return node;
}

export function form(label, work, ...fields) {
  const submit = el("button", label);
  const node = el("form.row", fields, submit);
  node.onsubmit = acting(submit, work);
  return node;
}

/** A label with its input; the input is its `control`. */
export function field(label, properties) {
  const input = Object.assign(el("input"), { type: "text", spellcheck: false, autocomplete: "off" }, properties);
  return input.type === "text" ? el("label.field", label, input) : el("label", input, el("span", label));
}

/** A label with a list to choose from. `options` are pairs of a value and its text. */
export function choice(label, options, value) {
  const select = Object.assign(el("select", options.map(option)), { ariaLabel: label, value });
  return el("label.field.choice", label, select);
}

export const option = ([value, text]) => Object.assign(el("option", text), { value });

/** Boxes to tick, and a function that gives the ticked values. */
export function scopeBoxes(offered, ticked) {
  const boxes = offered.map((value) => field(value, { type: "checkbox", value, checked: ticked.includes(value) }));
  return [boxes, () => boxes.filter((box) => box.control.checked).map((box) => box.control.value)];
}

/** A button for older items, and a function that fetches and shows all so far. */
export function paged(fetchNewest, show) {
  let limit = PAGE;
  const update = async () => {
    const items = await fetchNewest(limit);
    more.hidden = items.length < limit;
    await show(items);
  };
  const older = () => {
    limit += PAGE;
    return update();
  };
  const more = Object.assign(el("div", button("Show older", older)), { hidden: true });
  return [more, update];
}

/** A dialog with fields. It stays open, and says why, if `work` fails. */
export function submit(question, verb, work, ...body) {
  const dialog = document.querySelector("dialog");
  const [problem, confirm] = [Object.assign(el("div.stack"), { role: "alert" }), el("button.primary", verb)];
  const title = Object.assign(el("h2", question), { id: "question" });
  // The key that opened the dialog must not confirm it if it is held down.
  const cancel = Object.assign(button("Cancel", () => dialog.close()), { autofocus: true });
  const node = el("form.stack", title, body, problem, el("div.row", cancel, confirm));
  node.onsubmit = acting(confirm, () => work().then(() => dialog.close(), (error) => fill(problem, warnings([error.message]))));
  fill(dialog, node).showModal();
  return new Promise((resolve) => (dialog.onclose = resolve));
}

/** Whether the owner chose `verb`. Enter and Escape both decline. */
export function ask(question, verb, ...body) {
  const dialog = document.querySelector("dialog");
  const answer = (label, value, kind) => button(label, () => dialog.close(value), kind);
  const title = Object.assign(el("h2", question), { id: "question" });
  const answers = verb ? [answer("Cancel", ""), answer(verb, "yes", "primary")] : answer("Done", "");
  fill(dialog, el("div.stack", title, body, el("div.row", answers)));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

let noticeTimer;

export function notify(text, { failed = false } = {}) {
  const notice = fill(document.querySelector("#notice"), text);
  notice.className = failed ? "failed" : "";
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(notice), NOTICE_MS * (failed ? 3 : 1));
}

/**
 * Gives a function that shows a list of items in `node`. An item that is as it was keeps its
 * element, and with that its focus, its selection and whatever was typed into it.
 */
export function live(node, draw, likeness = JSON.stringify) {
  let drawn = new Map();
  return (items) => {
    const old = drawn;
    const focused = document.activeElement;
    const place = [...node.children].findIndex((child) => child.contains(focused));
    const key = node.children[place]?.dataset.key;
    drawn = new Map(items.map((item) => [likeness(item), old.get(likeness(item)) ?? draw(item)]));
    const children = [...drawn.values()];
    if (children.length === old.size && children.every((child, at) => node.children[at] === child)) return;
    guardingClicks(() => {
      for (const [key, child] of old) if (!drawn.has(key)) child.remove();
      children.forEach((child, at) => node.children[at] === child || node.insertBefore(child, node.children[at] ?? null));
    });
    if (place >= 0 && !node.contains(document.activeElement)) restoreFocus(node, focused, place, key);
  };
}

/** Gives the focus to the same control of the same item, or else to where that item stood. */
function restoreFocus(list, lost, place, key) {
  const nameOf = (control) => `${control.tagName} ${control.labels?.[0]?.textContent ?? control.textContent}`;
  const same = key && [...list.children].find((child) => child.dataset.key === key);
  const twin = same && [...same.querySelectorAll(CONTROLS)].find((control) => nameOf(control) === nameOf(lost));
  // Not to another item's buttons, or a second key press would answer the next request unread.
  const near = same || list.children[place] || list.lastElementChild || list.closest("section") || document.querySelector("main");
  if (!twin) near.tabIndex = -1;
  (twin || near).focus({ preventScroll: true });
}
