// What happened to the folder.

import { el, live, time } from "./dom.js";

function points(api, limit) {
  const node = el("div.stack.tight");
  const show = live(node, (point) => el("div.card.row", el("span.grow", point.label), el("bdi.faint", point.by), time(point.time)));
  return [node, async () => show(await api.get("timeline", { limit }))];
}

export const timeline = (api) => points(api, 40);
export const recentChanges = (api) => points(api, 3);
