// The remote clients, and what each may do in the served folder.

import { ask, button, counted, el, facts, field, form, keyed, live, notify, scopeBoxes, section, tag, time, warnings } from "./dom.js";

const SCOPES = ["juju:read", "juju:write", "juju:exec"];
const KINDS = { static: "added by you", dynamic: "self-registered", document: "self-described" };

export function clients(api) {
  const [known, others, empty] = [1, 2, 3].map(() => el("div.stack"));
  const [showKnown, showOthers] = [known, others].map((node) => live(node, (client) => clientCard(api, client)));
  const showEmpty = live(empty, (text) => el("p.empty", text));
  // Anyone who knows the address can register, so these are folded away.
  const rest = Object.assign(el("details.card", el("summary.row", "Clients that you have never let in"), others), { hidden: true });
  const update = async () => {
    const all = await api.get("clients");
    const admitted = all.filter((client) => client.isAdmitted);
    showKnown(admitted);
    showEmpty(admitted.length ? [] : ["No client has been let in yet. Approving a login does that."]);
    showOthers(rest.open ? all.filter((client) => !client.isAdmitted) : []);
    rest.hidden = all.length === admitted.length;
  };
  return [[known, empty, rest, newClient(api)], update];
}

function clientCard(api, { clientId: id, name, ...client }) {
  const [boxes, chosen] = scopeBoxes(SCOPES, client.scopes);
  const save = async () => {
    const held = await api.post("access", { id, scopes: chosen(), value: client.digest });
    notify([`Saved. In force for ${name}: ${held.scopes.join(", ") || "no access"}.`, ...held.notes].join(" "));
  };
  const revoke = async () => notify(`Ended ${counted(await api.post("revoke", { id }), "login")} of ${name}.`);
  const remove = async () => {
    const lost = `${counted(client.logins, "login")}, access to ${counted(client.workspaces, "workspace")}, and its approvals`;
    if (await ask("Delete this client?", "Delete", facts({ Name: el("bdi", name), Id: el("code", id), Ends: lost, Stays: "Its changes and its audit events" }))) {
      await api.post("delete-client", { id, value: client.digest });
      notify(`Deleted ${name}.`);
    }
  };
  return keyed(id, el(
    "article.card.stack",
    el("div.row", el("h2", el("bdi", name)), tag(KINDS[client.kind]), el("span.faint", counted(client.logins, "login"))),
    facts({
      Id: el("code", id),
      Callbacks: el("span.links", client.redirectUris.map((uri) => el("code", uri))),
      "In force": el("span.links.in-force", client.inForce.scopes.map((scope) => tag(scope, "good")), !client.inForce.scopes.length && tag("no access here")),
    }),
    client.expiresAt && el("p.faint", "Its access is a grant, which ends at ", time(client.expiresAt), "."),
    warnings(client.inForce.notes),
    el(
      "div.row.apart",
      form("Save access", save, boxes),
      el("div.row", client.logins > 0 && button("End its logins", revoke), button("Delete…", remove, "danger")),
    ),
  ));
}

function newClient(api) {
  const name = field("Name", { required: true });
  const callbacks = field("Callbacks", { required: true, placeholder: "https://…, https://…" });
  const secret = field("With a secret", { type: "checkbox" });
  const add = async () => {
    const made = await api.post("add-client", { value: name.control.value, redirectUris: [callbacks.control.value], withSecret: secret.control.checked });
    name.control.form.reset();
    notify(`Added ${made.name}.`);
    const shown = facts({ "Client id": el("code", made.clientId), ...(made.secret && { Secret: el("code", made.secret) }) });
    await ask("Give these to the client", null, shown, made.secret && el("p", "The secret is shown this once."));
  };
  return section("Add a client", "For one that cannot register itself. It must still log in.", form("Add", add, name, callbacks, secret));
}
