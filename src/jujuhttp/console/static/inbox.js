// What waits for the owner: an interrupted change, calls, and logins. Below them, the newest changes.

import { answeredCard, unusedCard, waitingCard } from "./approvals.js";
import { ask, button, el, facts, link, live, notify, scopeBoxes, tag, warnings } from "./dom.js";
import { recentChanges } from "./timeline.js";

export function inbox(api, { root }, { id }) {
  if (id) return oneApproval(api, id, root);
  const [recoveries, approvals, unused, logins, nothing] = [1, 2, 3, 4, 5].map(() => el("div.stack"));
  const showRecoveries = live(recoveries, (each) => recoveryCard(api, each));
  const showApprovals = live(approvals, (each) => waitingCard(api, each, root));
  const showUnused = live(unused, (each) => unusedCard(api, each, root));
  const showLogins = live(logins, (each) => loginCard(api, each));
  const showNothing = live(nothing, (text) => el("p.empty", text));
  const approved = el("section.stack.tight.if-any", el("h2", "Approved, and not yet repeated"), unused);
  const [recent, updateRecent] = recentChanges(api);
  const update = async (state) => {
    showRecoveries(state.interrupted ? [state.interrupted] : []);
    showApprovals(state.approvals);
    showLogins(state.logins);
    const isEmpty = !(state.interrupted || state.approvals.length || state.logins.length);
    showNothing(isEmpty ? ["Nothing is waiting for you. Requests and logins appear here as they come."] : []);
    showUnused(state.unusedApprovals);
    await updateRecent();
  };
  // No button comes after the logins: a stranger can add one at any moment, and would move it.
  return [[recoveries, approvals, approved, logins, nothing, recent], update];
}

function oneApproval(api, id, root) {
  const node = el("div.stack");
  const show = live(node, (each) => {
    if (!each) return el("p.empty", `The request ${id} is no longer kept.`);
    return each.status === "pending" ? waitingCard(api, each, root) : answeredCard(each, root);
  });
  return [[el("p", link("‹ All requests", "#inbox")), node], async () => show([await api.get("approval", { id })])];
}

function loginCard(api, { id, ...login }) {
  const [boxes, chosen] = scopeBoxes(login.scopes, login.scopes);
  const approve = async () => {
    const caution = el("p", "Anyone who knows the address can ask. Go on only if your own browser shows this now.");
    if (await ask("Does your browser show this phrase?", "Let it in", el("p.phrase", login.phrase), caution)) {
      await api.post("approve-login", { id, scopes: chosen() });
      notify(`Approved the login of ${login.clientName}. Its page goes on by itself.`);
    }
  };
  const deny = async () => {
    await api.post("deny-login", { id });
    notify(`Denied the login of ${login.clientName}.`);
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
    login.problem && warnings([`${login.problem} Switch back, or deny it and have the client log in again.`]),
    el("div.row", !login.problem && button("Approve…", approve, "primary"), button("Deny", deny, "danger")),
  );
}

function recoveryCard(api, { changesetId: id, files }) {
  const done = { revert: "The files are put back.", finish: "The rest is written.", keep: "The files are kept as they are." };
  const settle = (label, value, kind) => button(label, () => api.post("recover", { id, value }).then(() => notify(done[value])), kind);
  return el(
    "article.card.urgent.stack",
    el("div.row", el("h2.grow", "A change was cut off half-way"), el("code.faint", id)),
    el("p.faint", "Nothing can be changed until it is settled. A foreign file has been worked on since, and stays as it is."),
    el("dl", files.map(({ path, state }) => [el("dt", tag(state, state === "foreign" ? "wary" : "")), el("dd", el("code", path))])),
    el("div.row", settle("Put the files back", "revert", "primary"), settle("Write the rest", "finish"), settle("Keep as they are", "keep")),
  );
}
