// What the owner sets: how far clients are trusted, and where the server answers.

import { standingCard } from "./approvals.js";
import { ask, button, counted, el, field, form, live, notify, section, time } from "./dom.js";

const TRUST_MODES = {
  inspect: "Clients read. Each change and each command asks you.",
  edit: "Clients change files freely. Each command asks you.",
  auto: "Clients ask only about what cannot be taken back, such as using the network.",
  trusted: "Clients change files and run commands without asking.",
};

export function settings(api, first) {
  const parts = [trust(api), standing(api, first), desktop(api)];
  const update = (state) => Promise.all(parts.map(([, updatePart]) => updatePart(state)));
  return [[parts.map(([node]) => node), first.url && [publicUrl(api, first), switching(api)]], update];
}

function trust(api) {
  const radios = Object.entries(TRUST_MODES).map(([value, meaning]) =>
    field([el("strong", value), " ", el("span.faint", meaning)], { type: "radio", name: "trust", value }),
  );
  const save = async () => {
    const { value } = radios.find((radio) => radio.control.checked).control;
    const { isChanged, lapsed, inForce } = await api.post("trust", { value });
    const sentences = [
      isChanged ? `Saved the trust mode ${value}.` : `The trust mode is ${value} already.`,
      inForce !== value && `This project's .juju.json holds clients to ${inForce}.`,
      lapsed > 0 && `${counted(lapsed, "open approval")} ${lapsed === 1 ? "has" : "have"} lapsed.`,
    ];
    notify(sentences.filter(Boolean).join(" "));
  };
  const notes = el("div.stack");
  const showNotes = live(notes, (text) => el("p.warning", text));
  let shown = null;
  const update = ({ trustMode, savedTrustMode: saved, startedTrustMode: started }) => {
    const chosen = started ?? saved;
    if (shown !== chosen) for (const { control } of radios) control.checked = control.value === chosen;
    shown = chosen;
    const isHeldLower = trustMode !== chosen && trustMode in TRUST_MODES;
    const differences = [
      started && started !== saved && `The saved mode is ${saved}, but this server was started with ${started}. Saving replaces both.`,
      isHeldLower && `You chose ${chosen}, but ${trustMode} is in force, as this project's .juju.json allows no more.`,
    ];
    showNotes(differences.filter(Boolean));
  };
  const about = "For this workspace, from the next call. A few things ask in every mode, such as changing a file that starts programs.";
  return [section("Trust mode", about, notes, form("Save trust mode", save, el("div.stack.tight.whole", radios))), update];
}

function standing(api, { root }) {
  const node = el("div.stack");
  const show = live(node, (each) => (each ? standingCard(api, each, root) : el("p", "None.")));
  const update = async () => {
    const all = await api.get("standing");
    show(all.length ? all : [null]);
  };
  return [section("Standing approvals", "What clients may do without asking, because you approved it for always or for a while.", node), update];
}

function desktop(api) {
  const node = el("div.stack");
  const switchOff = () => api.post("revoke-desktop", {}).then(() => notify("Switched the desktop off."));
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
  let inUse = state.publicUrl;
  const url = field("Address", { value: state.publicUrl ?? "", placeholder: "https://juju.example.com" });
  const save = async () => {
    const value = url.control.value.trim();
    if (value === (inUse ?? "")) return notify(value ? "That is the address already." : "No address is set.");
    const effect = el("p", "Logins hold only for the address at which they were made, so clients must log in again.");
    if (await ask(value ? `Answer to ${value}?` : "Forget the saved address?", "Save", effect)) {
      inUse = await api.post("public-url", { value });
      url.control.value = inUse ?? "";
      if (value) notify(`Saved the address ${inUse}.`);
      else notify(inUse ? `Forgot the saved address. The one in config.toml holds: ${inUse}.` : "Forgot the address. Only this machine is served.");
    }
  };
  return section("Public URL", "The https address of your tunnel. With none, only this machine is served.", form("Save address", save, url));
}

function switching(api) {
  const folder = field("Folder", { placeholder: "/path/to/project", required: true });
  const go = async () => {
    const { value } = folder.control;
    const effect = el("p", "Waiting approvals are denied. A client can use the new folder once you give it access there.");
    if (await ask(`Serve ${value.trim()}?`, "Switch", effect)) notify(`Now serving ${await api.post("switch", { value })}.`);
  };
  return section("Workspace", "Serve another folder in place of this one. Not while jobs run.", form("Switch…", go, folder));
}
