// What waits for the owner: an interrupted change, calls, and logins. Below them, the newest changes.

import { diff } from "./diff.js";
import { ask, button, el, facts, field, live, notify, tag, time } from "./dom.js";
import { recentChanges } from "./timeline.js";

const ALWAYS =
  "It then runs without asking, in the sandbox and without the network. " +
  "A client that can edit can change what it does.";

export function inbox(api, { root }) {
  const [recoveries, approvals, logins, nothing] = [1, 2, 3, 4].map(() => el("div.stack"));
  const showRecoveries = live(recoveries, (each) => recoveryCard(api, each));
  const showApprovals = live(approvals, (each) => approvalCard(api, each, root));
  const showLogins = live(logins, (each) => loginCard(api, each));
  const showNothing = live(nothing, (text) => el("p.empty", text));
  const [recent, updateRecent] = recentChanges(api);
  const update = async (state) => {
    showRecoveries(state.interrupted ? [state.interrupted] : []);
    showApprovals(state.approvals);
    showLogins(state.logins);
    const isEmpty = !(state.interrupted || state.approvals.length || state.logins.length);
    showNothing(isEmpty ? ["Nothing is waiting for you. Requests and logins appear here as they come."] : []);
    await updateRecent();
  };
  // No button comes after the logins: a stranger can add one at any moment, and would move it.
  return [[recoveries, approvals, logins, nothing, recent], update];
}

export function scopeBoxes(offered, ticked) {
  const boxes = offered.map((value) => field(value, { type: "checkbox", value, checked: ticked.includes(value) }));
  return [boxes, () => boxes.filter((box) => box.control.checked).map((box) => box.control.value)];
}

function approvalCard(api, { approvalId: id, ...call }, served) {
  const answer = (action, done, always = false) => api.post(action, { id, always }).then(() => notify(done));
  const forAlways = async () =>
    (await ask("Approve this command for always?", "Approve", el("p", ALWAYS))) && answer("approve", "Approved for always.", true);
  return el(
    "article.card.urgent.stack",
    el("div.row", el("h2.grow", el("bdi", call.clientName), " asks for ", call.tool), el("code.faint", id), time(call.requestedAt)),
    el("p.faint", `It needs you, as ${call.reason}.`),
    call.root !== served && facts({ Workspace: el("code", call.root) }),
    diff(call.preview),
    el(
      "div.row",
      button("Approve", () => answer("approve", "Approved. The client can now repeat its call."), "primary"),
      button("Deny", () => answer("deny", "Denied."), "danger"),
      call.canStand && button("Always…", forAlways),
    ),
  );
}

function loginCard(api, { id, ...login }) {
  const [boxes, chosen] = scopeBoxes(login.scopes, login.scopes);
  const approve = async () => {
    const caution = el("p", "Anyone who knows the address can ask. Go on only if your own browser shows this now.");
    if (await ask("Does your browser show this phrase?", "Let it in", el("p.phrase", login.phrase), caution)) {
      await api.post("approve-login", { id, scopes: chosen() });
      notify("Approved. The login page goes on by itself.");
    }
  };
  return el(
    "article.card.urgent.stack",
    el("div.row", el("h2.grow", "A client asks to log in"), el("code.faint", id)),
    el("p.phrase", login.phrase),
    facts({
      Client: [el("bdi", login.clientName), " ", login.clientKind !== "static" && tag("its own claim", "wary")],
      Id: el("code", login.clientId),
      Callback: el("code", login.redirectUri),
      Workspace: el("code", login.root),
      Scopes: el("div.row", boxes),
    }),
    el("div.row", button("Approve…", approve, "primary"), button("Deny", () => api.post("deny-login", { id }), "danger")),
  );
}

function recoveryCard(api, { changesetId: id, files }) {
  const settle = (label, value, kind) => button(label, () => api.post("recover", { id, value }).then(() => notify("Settled.")), kind);
  return el(
    "article.card.urgent.stack",
    el("div.row", el("h2.grow", "A change was cut off half-way"), el("code.faint", id)),
    el("p.faint", "Nothing can be changed until it is settled. A foreign file has been worked on since, and stays as it is."),
    el("dl", files.map(({ path, state }) => [el("dt", tag(state, state === "foreign" ? "wary" : "")), el("dd", el("code", path))])),
    el("div.row", settle("Put the files back", "revert", "primary"), settle("Write the rest", "finish"), settle("Keep as they are", "keep")),
  );
}
