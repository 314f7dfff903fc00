// Folders that are open to a client beside the served one.

import { button, choice, el, field, form, keyed, live, notify, option, section, tag, time, warnings, who } from "./dom.js";

export function grants(api) {
  const [cards, empty] = [el("div.stack"), el("div.stack")];
  const client = choice("Client", []);
  const showCards = live(cards, (each) => grantCard(api, each));
  const showEmpty = live(empty, (text) => el("p.empty", text));
  const showClients = live(client.control, option);
  const update = async () => {
    const [all, clients] = await Promise.all([api.get("grants"), api.get("clients")]);
    showCards(all);
    showEmpty(all.length ? [] : ["Nothing is granted. Clients can use only the served folder."]);
    const known = clients.map((each) => [each.clientId, `${each.name} (${each.clientId}${each.isAdmitted ? "" : ", never let in"})`]);
    showClients([["", "Choose a client"], ["local", "local (every client on stdio)"], ...known]);
  };
  return [[cards, empty, newGrant(api, client)], update];
}

function grantCard(api, grant) {
  const { workspaceId: value, principal: id, inForce, lastingScopes = [] } = grant;
  const isLive = grant.status === "live";
  const revoke = async () => {
    await api.post("revoke-grant", { id, value });
    notify(`Revoked ${grant.root} from ${grant.name ?? id}.${lastingScopes.length ? " What its login gave there stays." : ""}`);
  };
  const isReadOnly = inForce.scopes.length === 1 && inForce.scopes[0] === "juju:read";
  const access = inForce.scopes.length ? tag(isReadOnly ? "read-only" : inForce.scopes.join(" ")) : tag("no access", "wary");
  return keyed(`${id} ${value}`, el(
    "article.card.stack",
    el(
      "div.row",
      el("h2.grow", el("code", grant.root)),
      grant.disabled && tag("disabled", "wary"),
      isLive && access,
      isLive && !isReadOnly && tag(`trust: ${grant.trustMode}`, grant.trustMode === "trusted" ? "wary" : ""),
      tag(grant.status, isLive ? "good" : "bad"),
    ),
    grant.reason && el("p.faint", el("bdi", grant.reason)),
    isLive && warnings(inForce.notes),
    lastingScopes.length > 0 && el("p.faint", `Apart from this grant, its login gives ${lastingScopes.join(", ")} while this folder is served.`),
    el("div.row", el("span.grow", who(grant), grant.expiresAt && [", until ", time(grant.expiresAt)]), button("Revoke", revoke, "danger")),
  ));
}

function newGrant(api, client) {
  const folder = field("Folder", { required: true, placeholder: "/path/to/project" });
  const duration = field("For", { placeholder: "90s, 30m, 2h or 7d" });
  const reason = field("Reason");
  const readOnly = field("Read-only", { type: "checkbox" });
  client.control.required = true;
  const add = async () => {
    const made = await api.post("grant", {
      value: folder.control.value,
      id: client.control.value,
      duration: duration.control.value.trim() || null,
      reason: reason.control.value,
      readOnly: readOnly.control.checked,
    });
    folder.control.form.reset();
    notify([`Granted ${made.root} to ${made.name ?? made.principal}.`, ...made.inForce.notes].join(" "));
  };
  const about = "The folder keeps its own trust mode, which asks you before each change and command until you set another.";
  const rows = [el("div.row.whole", folder, client), el("div.row.whole", duration, reason)];
  return section("Grant a folder", about, form("Grant", add, rows, readOnly));
}
