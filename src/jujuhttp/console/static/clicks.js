// A click must reach only the button that the owner meant, though cards come and go under the pointer.

const PAUSE_MS = 1000;

/** Where buttons stood until a moment ago. */
let vacated = [];
const timers = new WeakMap();

const places = () => new Map([...document.querySelectorAll("main button")].map((each) => [each, each.getBoundingClientRect()]));
const isSame = (a, b) => b && a.top === b.top && a.left === b.left;
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Runs `change`, and pauses each button that it puts where another has just been. */
export function guardingClicks(change) {
  const before = places();
  change();
  const [after, now] = [places(), performance.now()];
  vacated = vacated.filter(({ at }) => now - at < PAUSE_MS);
  for (const [button, place] of before) if (!isSame(place, after.get(button))) vacated.push({ button, place, at: now });
  for (const [button, place] of after) {
    if (isSame(place, before.get(button))) continue;
    if (vacated.some((old) => old.button !== button && overlap(old.place, place))) pause(button);
  }
}

function pause(button) {
  button.ariaDisabled = "true";
  clearTimeout(timers.get(button));
  timers.set(button, setTimeout(() => (button.ariaDisabled = null), PAUSE_MS));
}

// The second half of a double click counts nowhere, as a dialog may have opened or closed under it.
addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button");
    if (button && (event.detail > 1 || button.ariaDisabled)) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);
