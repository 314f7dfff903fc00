// One stream of a job's output. Text is only added to it, so a selection stays.

import { el, escaped } from "./dom.js";

const MOST_CHARACTERS = 300_000;
const NEAR_THE_END_PX = 24;

export function output(name) {
  const box = Object.assign(el("pre.output"), { tabIndex: 0, ariaLabel: name });
  const dropped = Object.assign(el("span.faint", " (its start is no longer shown)"), { hidden: true });
  const stream = { node: el("div.stack.tight"), offset: 0, add };
  /** The text after the offset. The server sends it again, as its last line may yet be redrawn. */
  let unfinished = newPart("");
  let size = 0;

  function newPart(text) {
    const part = new Text(text);
    box.append(el("span", part));
    return part;
  }

  function add(sent, offset) {
    if (!sent) return;
    if (!box.isConnected) stream.node.append(el("h3", name, dropped), box);
    const isSelected = !getSelection().isCollapsed && getSelection().containsNode(box, true);
    const follows = !isSelected && box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_THE_END_PX;
    const text = escaped(sent);
    const finished = offset > stream.offset ? text.lastIndexOf("\n") + 1 : 0;
    const first = finished ? text.slice(0, finished) : text;
    if (first.startsWith(unfinished.data)) unfinished.appendData(first.slice(unfinished.length));
    else unfinished.data = first;
    if (finished) unfinished = newPart(text.slice(finished));
    [stream.offset, size] = [offset, size + finished];
    // While the owner reads further up, more is kept before the oldest goes.
    while (size > MOST_CHARACTERS * (follows ? 1 : 10)) {
      size -= box.firstChild.textContent.length;
      box.firstChild.remove();
      dropped.hidden = false;
    }
    if (follows) box.scrollTop = box.scrollHeight;
  }

  return stream;
}
