// What has happened: jobs and the audit trail.

import { block, button, el, fill, live, tag, time, warnings } from "./dom.js";

const PAGE = 40;

export function jobs(api) {
  const isLive = (job) => ["queued", "running"].includes(job.status);
  const outcome = (job) =>
    job.status === "exited" ? tag(`exit ${job.exitCode}`, job.exitCode ? "bad" : "good") : tag(job.status, isLive(job) ? "" : "wary");
  return foldedList(api, "jobs", {
    empty: "No command has been run yet.",
    id: (job) => job.jobId,
    isLive,
    summary: (job) => [
      outcome(job),
      el("code.grow", job.command),
      job.waitingFor && el("span.faint", `waits for ${job.waitingFor}`),
      el("bdi.faint", job.clientName),
      time(job.createdAt),
    ],
    detail: "job",
    head: (job) =>
      el(
        "div.row",
        el("code.faint.grow", `${job.jobId}, sandbox ${job.sandbox}`, job.changesetId && `, changes in ${job.changesetId}`),
        isLive(job) && button("Cancel", () => api.post("cancel", { id: job.jobId }), "danger"),
      ),
    body: (job) => [
      warnings(job.warnings),
      ["stdout", "stderr"].map((stream) => job[stream] && [el("h3", stream), block(job[stream])]),
      !(job.stdout || job.stderr) && el("p.faint", "No output."),
    ],
  });
}

export function audit(api) {
  const tones = { succeeded: "good", failed: "bad", denied: "wary", partial: "wary" };
  const rows = el("tbody");
  const show = live(rows, (event) => {
    const cells = [time(event.at), el("bdi", event.clientName), event.tool, tag(event.phase, tones[event.phase])];
    const ids = [[event.code, event.subject].filter(Boolean).join(" "), event.operationId].map((text) => el("code", text));
    return el("tr", [...cells, ...ids].map((cell) => el("td", cell)));
  });
  const headings = ["Time", "Who", "What", "Outcome", "About", "Operation"].map((text) => el("th", text));
  const [more, update] = paged(api, "audit", show);
  return [[el("div.card", el("table", el("thead", el("tr", headings)), rows)), more], update];
}

/** A button for older items, and a function that fetches and shows all so far. */
function paged(api, name, show) {
  let limit = PAGE;
  const update = async () => {
    const items = await api.get(name, { limit });
    more.firstChild.hidden = items.length < limit;
    await show(items);
  };
  const older = () => {
    limit += PAGE;
    return update();
  };
  const more = el("div", Object.assign(button("Show older", older), { hidden: true }));
  return [more, update];
}

/** Rows that open to show more, which is fetched then, and again for as long as the item is live. */
function foldedList(api, name, how) {
  const [list, empty] = [el("div.stack.tight"), el("div.stack")];
  const showEmpty = live(empty, (text) => el("p.empty", text));
  const opened = new Set();
  const followed = new Map();

  const row = (item) => {
    const id = how.id(item);
    const body = el("div.stack");
    const showBody = live(body, (detail) => el("div.stack", how.body(detail)), (detail) => JSON.stringify({ ...detail, durationMs: 0 }));
    const load = async () => node.open && showBody([await api.get(how.detail, { id })]);
    const node = el("details.card", el("summary.row", how.summary(item)), el("div.stack", how.head?.(item), body));
    node.open = opened.has(id);
    node.ontoggle = () => {
      opened[node.open ? "add" : "delete"](id);
      load().catch((error) => fill(body, warnings([error.message])));
    };
    if (how.isLive?.(item)) followed.set(id, load);
    else followed.delete(id);
    return node;
  };

  const show = live(list, row, (item) => `${how.id(item)} ${item.status} ${item.waitingFor}`);
  const [more, update] = paged(api, name, async (items) => {
    show(items);
    showEmpty(items.length ? [] : [how.empty]);
    await Promise.all([...followed.values()].map((load) => load()));
  });
  return [[list, empty, more], update];
}
