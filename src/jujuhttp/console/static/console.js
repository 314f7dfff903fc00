// The frame: the capability, the polling, and which view is on screen.

import { el, fill, live, tag } from "./dom.js";
import { audit } from "./audit.js";
import { clients } from "./clients.js";
import { noteFolder, onKnownFolder } from "./folder-notice.js";
import { grants } from "./grants.js";
import { inbox } from "./inbox.js";
import { jobs } from "./jobs.js";
import { settings } from "./settings.js";
import { timeline } from "./timeline.js";

// A view is called as `view(api, state, { id, query })`, for the address `#section/id?query`.
// It gives its nodes, and a function that brings them up to date.
const VIEWS = { inbox, timeline, jobs, audit, clients, grants, settings };
const POLL_MS = 1000;

const main = document.querySelector("main");
const waitingCount = el("span.count");
const showProblems = live(document.querySelector("#problems"), (text) => el("p.warning", text));
const showWorkspace = live(document.querySelector("#workspace"), (text) => el("code", text));
const titleOf = (name) => name[0].toUpperCase() + name.slice(1);
let shown = null;
let refreshing = Promise.resolve();

async function request(path, body, capability = localStorage.capability) {
  const response = await fetch(`/api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${capability}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("JUJU does not answer. If it has stopped or restarted, `juju console` gives a new link.");
  });
  const data = await response.json();
  if (response.status === 401 && localStorage.capability === capability) localStorage.removeItem("capability");
  if (!response.ok) throw Object.assign(new Error(data.error_description), { code: data.error });
  return data;
}

/** All that a view posts is about the workspace that it was drawn for. */
function apiFor({ workspaceId, workspaceEpoch }) {
  return {
    get: (name, query) => request(`${name}?${new URLSearchParams(query)}`),
    post: (name, order) => onKnownFolder(name, () => request(name, { ...order, workspaceId, workspaceEpoch }).finally(refresh)),
    /** Puts a view's filter in the address, without drawing the view anew. */
    keepInAddress: (query) => {
      const given = `${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
      window.history.replaceState(null, "", `#${place().name}${given && "?"}${given}`);
      shown.address = location.hash;
      return refresh();
    },
  };
}

function place() {
  const [, name, id = "", query = ""] = location.hash.match(/^#?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s);
  return { name: name || "inbox", id: new URLSearchParams(`id=${id}`).get("id"), query: new URLSearchParams(query) };
}

function open(state) {
  const { name, ...within } = place();
  const [nodes, update] = VIEWS[name](apiFor(state), state, within);
  document.querySelector("dialog").close();
  fill(main, el("h1", titleOf(name)), nodes);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  if (shown) main.focus({ preventScroll: true });
  scrollTo(0, 0);
  shown = { address: location.hash, update, epoch: state.workspaceEpoch };
}

async function draw() {
  await takeCapability();
  const state = await request("state");
  if (!Object.hasOwn(VIEWS, place().name)) return; // A link came meanwhile, and has its own refresh.
  noteFolder(state);
  if (shown?.address !== location.hash || shown.epoch !== state.workspaceEpoch) open(state);
  const waiting = state.approvals.length + state.logins.length + (state.interrupted ? 1 : 0);
  document.title = `${waiting ? `(${waiting}) ` : ""}JUJU`;
  fill(waitingCount, waiting || "");
  fill(
    document.querySelector("#facts"),
    el("div", el("dt", "Trust"), el("dd", tag(state.trustMode, state.trustMode === "trusted" ? "wary" : "good"))),
    el("div", el("dt", "Sandbox"), el("dd", tag(state.sandbox, { none: "bad", landlock: "wary" }[state.sandbox] ?? "good"))),
    el("div", el("dt", "Version"), el("dd", state.version)),
  );
  showWorkspace([state.root, state.url].filter(Boolean));
  await shown.update(state);
  showProblems(state.problems);
}

/** One at a time, so that an older answer never replaces a newer one. */
function refresh() {
  refreshing = refreshing.then(draw).catch((error) => showProblems([error.message]));
  return refreshing;
}

/**
 * A link's capability is kept for all tabs of this origin. Unlike a cookie, it goes to no other port. It is known
 * only to the process that holds this port, so it is worthless to whichever program gets the port next.
 */
async function takeCapability() {
  if (Object.hasOwn(VIEWS, place().name)) return;
  const capability = location.hash.slice(1);
  history.replaceState(null, "", "/");
  // A mistyped address or an old link must not shut the other tabs out.
  await request("state", undefined, capability).then(() => (localStorage.capability = capability), () => {});
}

fill(
  document.querySelector("nav"),
  Object.keys(VIEWS).map((name) => Object.assign(el("a", titleOf(name), name === "inbox" && waitingCount), { href: `#${name}` })),
);
addEventListener("hashchange", refresh);
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
