// Node's TAP, and a plan for the tests that began but never ended. Node itself says nothing of
// those when a test calls process.exit(0).
import { tap } from "node:test/reporters";

export default async function* report(events) {
  const open = new Map();

  async function* watched() {
    for await (const event of events) {
      const step = { "test:dequeue": 1, "test:pass": -1, "test:fail": -1 }[event.type];
      const { file = "", name, nesting } = event.data;
      // A whole file begins like a test, and has no end of its own.
      if (step && !(nesting === 0 && file.endsWith(name))) {
        const key = JSON.stringify([file, name]);
        open.set(key, (open.get(key) ?? 0) + step);
      }
      yield event;
    }
  }

  yield* tap(watched());
  const unfinished = [...open.values()].filter((count) => count > 0).length;
  if (unfinished) yield `1..${unfinished}\n`;
}
