// Folders that are open to a client beside the served one.

import { button, el, field, form, live, notify, tag, time } from "./dom.js";

export function grants(api) {
  const [cards, empty, known] = [el("div.stack"), el("div.stack"), Object.assign(el("datalist"), { id: "known-clients" })];
  const showCards = live(cards, (each) => grantCard(api, each));
  const showEmpty = live(empty, (text) => el("p.empty", text));
  const showKnown = live(known, ([value, name]) => Object.assign(el("option", name), { value }));
  const update = async () => {
    const [all, clients] = await Promise.all([api.get("grants"), api.get("clients")]);
    showCards(all);
    showEmpty(all.length ? [] : ["Nothing is granted. Clients can use only the served folder."]);
    showKnown([["local", "Clients on stdio"], ...clients.map((client) => [client.clientId, client.name])]);
  };
  return [[cards, empty, newGrant(api, known)], update];
}

function grantCard(api, { workspaceId: value, principal: id, ...grant }) {
  const revoke = () => api.post("revoke-grant", { id, value }).then(() => notify("Revoked."));
  return el(
    "article.card.stack",
    el(
      "div.row",
      el("h2.grow", el("code", grant.root)),
      grant.disabled && tag("disabled", "wary"),
      grant.scopes.length === 1 ? tag("read-only") : tag(grant.trustMode, grant.trustMode === "trusted" ? "wary" : ""),
      tag(grant.status, grant.status === "live" ? "good" : "bad"),
    ),
    grant.reason && el("p.faint", el("bdi", grant.reason)),
    el(
      "div.row",
      el("span.grow", el("bdi", grant.clientName), grant.expiresAt && [", until ", time(grant.expiresAt)]),
      button("Revoke", revoke, "danger"),
    ),
  );
}

function newGrant(api, known) {
  const folder = field("Folder", { required: true, placeholder: "/path/to/project" });
  const client = field("Client", { required: true, placeholder: "local, or an id" });
  const duration = field("For", { placeholder: "90s, 30m, 2h or 7d" });
  const reason = field("Reason");
  const readOnly = field("Read-only", { type: "checkbox" });
  client.control.setAttribute("list", known.id);
  const add = async () => {
    await api.post("grant", {
      value: folder.control.value,
      id: client.control.value.trim(),
      duration: duration.control.value.trim() || null,
      reason: reason.control.value,
      readOnly: readOnly.control.checked,
    });
    folder.control.form.reset();
    notify("Granted.");
  };
  const about = el("p.faint", "The folder keeps its own trust mode, which asks you before each change and command until you set another.");
  return el("section.card.stack", el("h2", "Grant a folder"), about, form("Grant", add, folder, client, duration, reason, readOnly), known);
}
