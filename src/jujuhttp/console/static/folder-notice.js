// Another tab or `juju switch` can change the served folder. Nothing is done to the new one unnoticed.

import { button, el, notify } from "./dom.js";

let [known, notice, isSwitchingHere] = [null, null, false];

/** Compares the served folder with the one that the owner last knew of. */
export function noteFolder(state) {
  if (!known || isSwitchingHere) known = state;
  if (notice ? notice.dataset.root === state.root : known.workspaceId === state.workspaceId) return;
  notice?.remove();
  const dismiss = () => {
    notice.remove();
    [known, notice] = [state, null];
    document.querySelector("main").focus({ preventScroll: true });
    notify(`Working on ${state.root}.`);
  };
  const text = el("span.grow", "The server was switched elsewhere, and now serves ", el("code", state.root), ". This page was showing ", el("code", known.root), ".");
  notice = Object.assign(el("div.warning.row.switched", text, button("Dismiss", dismiss)), { role: "alert" });
  notice.dataset.root = state.root;
  document.querySelector("#problems").before(notice);
}

/** Sends an action, unless the owner has yet to see that the folder has changed. */
export async function onKnownFolder(action, send) {
  if (notice) throw new Error("Nothing was done, as another folder is served now. Dismiss the notice above to work on that one.");
  isSwitchingHere = action === "switch";
  return send().finally(() => (isSwitchingHere = false));
}
