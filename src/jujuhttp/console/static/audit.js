// The audit trail: a row for each call, and for each of the owner's decisions.

import { choice, el, field, link, live, paged, tag, time, who } from "./dom.js";

const TONES = { succeeded: "good", failed: "bad", denied: "bad", waited: "wary", partial: "wary" };
const OUTCOMES = { "": "Any", denied: "Denied", waited: "Waited for approval", failed: "Failed", partial: "Partly refused", succeeded: "Succeeded" };
const PLACES = { approvalId: ["Approval", "inbox"], jobId: ["Job", "jobs"], pointId: ["Point", "timeline"] };

export function audit(api, _, { query }) {
  const search = field("Search", { value: query.get("text") ?? "", placeholder: "A path, command, tool, client or id" });
  const outcome = choice("Outcome", Object.entries(OUTCOMES), query.get("outcome") ?? "");
  const filter = () => ({ text: search.control.value.trim(), outcome: outcome.control.value });
  const [rows, empty] = [el("tbody"), el("div.stack")];
  const headings = ["Time", "Who", "What", "Outcome", "See"].map((text) => el("th", text));
  const table = el("div.card.audit", el("table", el("thead", el("tr", headings)), rows));
  const [show, showEmpty] = [live(rows, eventRow), live(empty, (text) => el("p.empty", text))];
  const [more, update] = paged(
    (limit) => api.get("audit", { limit, ...filter() }),
    (events) => {
      show(events);
      table.hidden = !events.length;
      showEmpty(events.length ? [] : [Object.values(filter()).some(Boolean) ? "No call matches." : "Nothing has been asked here yet."]);
    },
  );
  const filters = el("div.row.fields", search, outcome);
  filters.oninput = () => api.keepInAddress(filter());
  return [[filters, table, empty, more], update];
}

function eventRow(event) {
  const links = Object.entries(PLACES).map(([name, [label, section]]) => event[name] && link(label, `#${section}/${event[name]}`));
  const isLinked = Object.keys(PLACES).some((name) => event[name] === event.subject);
  const about = event.target ?? (!isLinked && event.subject);
  const row = el(
    "tr",
    el("td.when", time(event.at)),
    el("td.by", who(event)),
    el("td.what", el("strong", event.tool), " ", about && el("code", el("bdi", about))),
    el("td.end", tag(event.outcome === "intent" ? "begun" : event.outcome, TONES[event.outcome]), " ", event.outcome !== "waited" && event.code && el("code.faint", event.code)),
    el("td.see", el("span.links", links)),
  );
  row.title = event.operationId;
  row.dataset.key = event.operationId;
  return row;
}
