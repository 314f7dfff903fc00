// What the owner sets: who may come in, how far they are trusted, and where.

import { ask, block, button, counted, el, facts, field, form, live, notify, tag, time } from "./dom.js";
import { scopeBoxes } from "./inbox.js";

const SCOPES = ["juju:read", "juju:write", "juju:exec"];
const TRUST_MODES = {
  inspect: "Clients read. Each change and each command asks you.",
  edit: "Clients change files freely. Each command asks you.",
  auto: "Clients ask only about what cannot be taken back, such as using the network.",
  trusted: "Clients change files and run commands without asking.",
};

const section = (title, about, ...body) => el("section.card.stack", el("h2", title), el("p.faint", about), body);

export function clients(api) {
  const [here, others, empty] = [1, 2, 3].map(() => el("div.stack"));
  const [showHere, showOthers] = [here, others].map((node) => live(node, (client) => clientCard(api, client)));
  const showEmpty = live(empty, (text) => el("p.empty", text));
  const rest = el("details.card", el("summary.row", "Clients with no access here"), others);
  const update = async () => {
    const all = await api.get("clients");
    const withAccess = all.filter((client) => client.scopes.length);
    showHere(withAccess);
    showEmpty(withAccess.length ? [] : ["No client has access to this workspace. Approving a login gives it."]);
    showOthers(rest.open ? all.filter((client) => !client.scopes.length) : []);
    rest.hidden = all.length === withAccess.length;
  };
  rest.ontoggle = update;
  return [[here, empty, rest, newClient(api)], update];
}

export function settings(api, first) {
  const [trust, standing] = [el("div.stack"), el("div.stack")];
  const radios = Object.entries(TRUST_MODES).map(([value, meaning]) =>
    field([el("strong", value), " ", el("span.faint", meaning)], { type: "radio", name: "trust", value }),
  );
  const saveTrust = async () => {
    await api.post("trust", { value: radios.find((radio) => radio.control.checked).control.value });
    notify("Saved. Open approvals have lapsed.");
  };
  trust.append(form("Save trust mode", saveTrust, el("div.stack.tight.grow", radios)));
  const showStanding = live(standing, (each) =>
    el("div.stack", block(each.preview), el("div.row", el("bdi.faint.grow", each.clientName), button("Drop", () => api.post("drop", { id: each.approvalId }), "danger"))),
  );
  const [desktopSection, updateDesktop] = desktop(api);
  let inForce = null;
  const update = async (state) => {
    if (inForce !== state.trustMode) for (const { control } of radios) control.checked = control.value === state.trustMode;
    inForce = state.trustMode;
    showStanding(await api.get("standing"));
    await updateDesktop();
  };
  const nodes = [
    section("Trust mode", "For this workspace, from the next call. Its .juju.json can hold it lower.", trust),
    desktopSection,
    first.url && [publicUrl(api, first), switching(api)],
    section("Approved for always", "Commands that run without asking, in the sandbox and without the network.", standing),
  ];
  return [nodes, update];
}

function desktop(api) {
  const node = el("div.stack");
  const switchOff = () => api.post("revoke-desktop", {}).then(() => notify("Switched off."));
  const show = live(node, ({ mode, expiresAt }) =>
    mode === "off"
      ? el("p", "Off. Clients can neither see nor control it.")
      : el(
          "div.row",
          el("span.grow", `Clients may ${mode === "view" ? "see" : "see and control"} it until `, expiresAt ? time(expiresAt) : "you switch it off", "."),
          button("Switch off", switchOff, "danger"),
        ),
  );
  const about = ["Only ", el("code", "juju desktop allow"), " switches it on. Whoever controls the desktop can also click Approve."];
  return [section("Desktop", about, node), async () => show([await api.get("desktop")])];
}

function publicUrl(api, state) {
  const url = field("Address", { value: state.publicUrl ?? "", placeholder: "https://juju.example.com" });
  const save = async () => {
    const { value } = url.control;
    const effect = el("p", "Logins hold only for the address at which they were made, so clients must log in again.");
    if (await ask(value ? `Answer to ${value}?` : "Forget the saved address?", "Save", effect)) {
      await api.post("public-url", { value });
      notify("Saved.");
    }
  };
  return section("Public URL", "The https address of your tunnel. With none, only this machine is served.", form("Save address", save, url));
}

function switching(api) {
  const folder = field("Folder", { placeholder: "/path/to/project", required: true });
  const go = async () => {
    const { value } = folder.control;
    const effect = el("p", "Waiting approvals are denied. A client can use the new folder once you give it access there.");
    if (await ask(`Serve ${value}?`, "Switch", effect)) await api.post("switch", { value });
  };
  return section("Workspace", "Serve another folder in place of this one. Not while jobs run.", form("Switch…", go, folder));
}

function clientCard(api, { clientId: id, ...client }) {
  const [boxes, chosen] = scopeBoxes(SCOPES, client.scopes);
  const save = () => api.post("access", { id, scopes: chosen(), value: client.digest }).then(() => notify("Saved."));
  const revoke = async () => notify(`Ended ${counted(await api.post("revoke", { id }), "login")}.`);
  const remove = async () => {
    const lost = `${counted(client.logins, "login")}, access to ${counted(client.workspaces, "workspace")}, and its approvals`;
    if (await ask("Delete this client?", "Delete", facts({ Name: client.name, Id: el("code", id), Ends: lost, Stays: "Its changes and its audit events" }))) {
      await api.post("delete-client", { id, value: client.digest });
      notify("Deleted.");
    }
  };
  return el(
    "article.card.stack",
    el("div.row", el("h2", el("bdi", client.name)), tag(client.kind), el("span.faint.grow", counted(client.logins, "login")), el("code.faint", id)),
    el("code.faint", client.redirectUris.join(" ")),
    client.expiresAt && el("p.faint", "Its access is a grant, which ends at ", time(client.expiresAt), "."),
    el(
      "div.row",
      el("div.grow", form("Save access", save, boxes)),
      client.logins > 0 && button("End its logins", revoke),
      button("Delete…", remove, "danger"),
    ),
  );
}

function newClient(api) {
  const name = field("Name", { required: true });
  const callbacks = field("Callbacks", { required: true, placeholder: "https://… (spaces between)" });
  const secret = field("With a secret", { type: "checkbox" });
  const add = async () => {
    const redirectUris = callbacks.control.value.trim().split(/\s+/);
    const made = await api.post("add-client", { value: name.control.value, redirectUris, withSecret: secret.control.checked });
    name.control.form.reset();
    const shown = facts({ "Client id": el("code", made.clientId), ...(made.secret && { Secret: el("code", made.secret) }) });
    await ask("Give these to the client", null, shown, made.secret && el("p", "The secret is shown this once."));
  };
  return section("Add a client", "For one that cannot register itself. It must still log in.", form("Add", add, name, callbacks, secret));
}
