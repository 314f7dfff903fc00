// The cards of calls that ask for approval, and of those that have it.

import { diff } from "./diff.js";
import { block, button, el, facts, field, keyed, notify, submit, tag, time, who } from "./dom.js";

const SAME_TERMS = "That holds only for this client and on the terms shown: the same folder, variables, input, network and paths.";
const CAN_CHANGE = "A client that can edit files can change what such a command does.";
const FATES = { approved: "good", used: "good", denied: "bad" };

const elsewhere = (each, served) => each.root !== served && facts({ Workspace: el("code", each.root) });
const subjectOf = (call) => call.summary || call.tool;

function heading(call, verb, ...after) {
  const whose = call.principal === "owner" ? "yours" : who(call);
  const title = call.heldBack ? ["Held back from a command of ", whose] : [who(call), ` ${verb} `, call.tool];
  return el("div.row", el("h2.grow", title), after, el("code.faint", call.approvalId), time(call.requestedAt));
}

export function waitingCard(api, call, served) {
  const { approvalId: id, heldBack = [] } = call;
  const approve = async (terms = {}) => {
    const { stands } = await api.post("approve", { id, ...terms });
    const what = terms.prefix ? `every simple command that begins with ${terms.prefix}` : subjectOf(call);
    if (heldBack.length) notify(`Applied the change to ${heldBack.map((each) => each.path).join(", ")}.`);
    else if (stands) notify(`Approved ${terms.duration ? `for ${terms.duration}` : "for always"}: ${what}. Settings lists it.`);
    else notify(`Approved: ${what}. The client can now repeat its call.`);
  };
  const reason = field("Reason", { placeholder: "Why you deny it" });
  const deny = async () => {
    const told = reason.control.value.trim();
    await api.post("deny", { id, reason: told });
    notify(heldBack.length ? "Denied. The files stay as they are." : `Denied${told && ", with your reason"}: ${subjectOf(call)}.`);
  };
  reason.classList.add("reason");
  return keyed(id, el(
    "article.card.urgent.stack",
    heading(call, "asks for"),
    el("p.faint", heldBack.length ? `${call.reason}. Approving applies this change.` : `It needs you, as ${call.reason}.`),
    elsewhere(call, served),
    heldBack.length > 0 && facts({ "Put back": el("span.links", heldBack.map((each) => el("code", each.path))) }),
    diff(call.preview),
    el(
      "div.row",
      button("Approve", () => approve(), "primary"),
      call.canLast && button("For a while…", () => askForTerms(call, approve, false)),
      call.canStand && button("Always…", () => askForTerms(call, approve, true)),
      button("Deny", deny, "danger"),
      !heldBack.length && reason,
    ),
  ));
}

function askForTerms(call, approve, always) {
  const duration = !always && field("For", { value: "1h", required: true, placeholder: "30m, 2h or 7d" });
  const prefix = call.canPrefix && field("Prefix", { placeholder: "Its first words; blank for only this command" });
  const what = call.tool === "git_commit" ? "Any commit" : "This command";
  const covers = call.canStand
    ? [
        el("p", `${what} then runs without asking. ${SAME_TERMS}`),
        prefix && el("p", "A prefix widens it to every command that begins with those words and runs one program."),
        el("p.faint", CAN_CHANGE),
      ]
    : el("p", "This client can then change any file here without asking, except those that ask in every trust mode.");
  const terms = () => ({ always, duration: duration ? duration.control.value : null, prefix: (prefix && prefix.control.value.trim()) || null });
  const body = [call.canStand && block(call.preview), covers, el("div.row.fields", duration, prefix)];
  return submit(always ? "Approve for always?" : "Approve for a while?", "Approve", () => approve(terms()), body);
}

export function unusedCard(api, call, served) {
  const takeBack = async () => {
    await api.post("deny", { id: call.approvalId });
    notify(`Took back the approval: ${subjectOf(call)}.`);
  };
  return keyed(call.approvalId, el(
    "div.card.stack.tight",
    el("div.row", el("code.grow", subjectOf(call)), button("Take back", takeBack, "danger")),
    el("p.faint", who(call), " can repeat this call once, until ", time(call.expiresAt), "."),
    elsewhere(call, served),
  ));
}

/** A request that no longer waits, as a link from the audit trail or a job shows it. */
export function answeredCard(call, served) {
  return el(
    "article.card.stack",
    heading(call, "asked for", tag(call.status, FATES[call.status] ?? "wary")),
    call.note && facts({ [call.status === "denied" ? "Your reason" : "Why"]: el("bdi", call.note) }),
    elsewhere(call, served),
    diff(call.preview),
  );
}

export function standingCard(api, each, served) {
  const drop = async () => {
    await api.post("drop", { id: each.approvalId });
    notify(`Dropped ${each.approvalId}. It needs your approval again.`);
  };
  const until = each.expiresAt ? [", until ", time(each.expiresAt)] : ", for always";
  return el("div.stack.tight", block(each.preview), elsewhere(each, served), el("div.row", el("span.faint.grow", who(each), until), button("Drop", drop, "danger")));
}
