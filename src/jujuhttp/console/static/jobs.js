// The commands that have run, and the output of those that still do.

import { button, el, fill, link, live, notify, paged, tag, time, who } from "./dom.js";
import { output } from "./output.js";

const STREAMS = ["stdout", "stderr"];

const isLive = (job) => ["queued", "running"].includes(job.status);
const outcome = (job) =>
  job.status === "exited" ? tag(`exit ${job.exitCode}`, job.exitCode ? "bad" : "good") : tag(job.status, isLive(job) ? "" : "wary");

export function jobs(api, _, { id }) {
  const [list, empty] = [el("div.stack.tight"), el("div.stack")];
  const showEmpty = live(empty, (text) => el("p.empty", text));
  const updates = new WeakMap();
  // A row outlasts its job's changes of status, and so do its focus, selection and scrolling.
  const draw = (job) => {
    const [node, update] = jobRow(api, job);
    node.open = Boolean(id);
    updates.set(node, update);
    return node;
  };
  const show = live(list, draw, (job) => job.jobId);
  const [more, update] = paged(
    (limit) => api.get("jobs", { limit, id }),
    async (all) => {
      show(all);
      showEmpty(all.length ? [] : [id ? `The job ${id} is no longer kept.` : "No command has been run yet."]);
      await Promise.all(all.map((job, at) => updates.get(list.children[at])(job)));
    },
  );
  return [[id && el("p", link("‹ All jobs", "#jobs")), list, empty, more], update];
}

/** A row that opens to the job's output, and a function that brings it up to date. */
function jobRow(api, { jobId: id }) {
  const [summary, about, command] = [el("summary.row"), el("span.grow.links"), el("code.command")];
  const [notes, held] = [el("div.stack"), el("div.stack")];
  const streams = STREAMS.map(output);
  const nothing = Object.assign(el("p.faint", "No output."), { hidden: true });
  const stop = async () => {
    summary.focus({ preventScroll: true });
    const { status } = await api.post("cancel", { id });
    notify(status === "cancelled" ? `Cancelled ${id}.` : `${id} is ${status.replaceAll("_", " ")}.`);
  };
  const cancel = button("Cancel", stop, "danger");
  const body = el("div.stack", el("div.row.job-bar", about, cancel), command, notes, held, streams.map((each) => each.node), nothing);
  const node = el("details.card.job", summary, body);
  const showNotes = live(notes, (text) => el("p.warning", text));
  const showHeld = live(held, (approvalId) => el("p", link("See what was held back", `#inbox/${approvalId}`)));
  let [drawn, isLoading, isComplete] = [null, false, false];

  const load = async () => {
    if (!node.open || isLoading || isComplete) return;
    isLoading = true;
    try {
      const job = await api.get("job", { id, stdout: streams[0].offset, stderr: streams[1].offset });
      if (!command.hasChildNodes()) fill(command, job.command);
      isComplete = !isLive(job);
      streams.forEach((each, at) => each.add(job[STREAMS[at]], job.offsets[at]));
      nothing.hidden = streams.some((each) => each.node.hasChildNodes());
      showNotes(job.warnings);
      showHeld(job.approvalId ? [job.approvalId] : []);
    } catch (error) {
      showNotes([error.message]);
    }
    isLoading = false;
  };
  node.ontoggle = load;

  const update = (job) => {
    const likeness = JSON.stringify([job.status, job.waitingFor, job.changesetId]);
    if (likeness !== drawn) {
      drawn = likeness;
      fill(summary, outcome(job), el("code.grow", job.command), job.waitingFor && el("span.faint", `waits for ${job.waitingFor}`), who(job), time(job.createdAt));
      fill(about, el("code.faint", id), el("span.faint", `sandbox: ${job.sandbox}`), job.changesetId && link("What it changed", `#timeline/${job.changesetId}`));
      if (!isLive(job)) cancel.remove();
    }
    return load();
  };
  return [node, update];
}
