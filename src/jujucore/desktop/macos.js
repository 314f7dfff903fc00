// For osascript, which gives it a verb and a JSON list of arguments. A caller's text is its input.
// Untried on macOS.

ObjC.import("Cocoa");

// Quartz's number for each button, and its events: down, up, dragged.
const BUTTONS = { left: [0, 1, 2, 6], right: [1, 3, 4, 7], middle: [2, 25, 26, 27] };
const WHEEL = { up: [1, 0], down: [-1, 0], left: [0, 1], right: [0, -1] };
const MODIFIER_FLAGS = { 56: 1 << 17, 59: 1 << 18, 58: 1 << 19, 55: 1 << 20 };
const [MOVED, CLICK_COUNT, BY_LINES, DRAG_STEPS, DEEPEST] = [5, 1, 1, 8, 100];

const system = Application("System Events");
const front = () => system.processes.whose({ frontmost: true })[0];

function input() {
  const data = $.NSFileHandle.fileHandleWithStandardInput.readDataToEndOfFile;
  return $.NSString.alloc.initWithDataEncoding(data, $.NSUTF8StringEncoding).js;
}

function attempt(read) {
  try {
    return read();
  } catch (error) {
    return null;
  }
}

const clipped = (value, length) => Array.from(String(value ?? "")).slice(0, length).join("");

function box(element) {
  const [[x, y], [width, height]] = [element.position(), element.size()].map((pair) => pair.map(Math.round));
  return { x, y, width, height };
}

function post(event) {
  $.CGEventPost(0, event);
  delay(0.02);
}

function mouse(type, [x, y], button = 0, count = 1) {
  const event = $.CGEventCreateMouseEvent(null, type, { x, y }, button);
  $.CGEventSetIntegerValueField(event, CLICK_COUNT, count);
  post(event);
}

function keys(codes, isDown) {
  const flags = codes.reduce((all, code) => all | (MODIFIER_FLAGS[code] ?? 0), 0);
  for (const code of isDown ? codes : [...codes].reverse()) {
    const event = $.CGEventCreateKeyboardEvent(null, code, isDown);
    $.CGEventSetFlags(event, isDown ? flags : 0);
    post(event);
  }
}

/** What `visit` finds in each window, and whether that is all. `add` gives false at a limit. */
function collect(most, ms, visit) {
  const [found, deadline] = [[], Date.now() + ms];
  const add = (item) => found.length < most && Date.now() < deadline && found.push(item) > 0;
  const programs = system.processes.whose({ visible: true })().sort((a, b) => b.frontmost() - a.frontmost());
  const isComplete = programs.every((program) => program.windows().every((window, at) => visit(add, window, program, at)));
  return [found, isComplete];
}

const VERBS = {
  scene(most, length) {
    const { width, height } = $.NSScreen.screens.objectAtIndex(0).frame.size;
    const [program, window] = [front(), front().windows[0]];
    // System Events gives windows no id, so one is known by its program and its place.
    const focus = JSON.stringify([program.unixId(), attempt(() => box(window))]);
    return [width, height, focus, attempt(() => clipped(window.name(), length))];
  },
  windows: (most, length, ms) =>
    collect(most, ms, (add, window, program, at) =>
      add({ windowId: `${program.unixId()}.${at}`, title: clipped(window.name(), length), box: box(window), focused: at === 0 && program.frontmost() }),
    ),
  elements(most, length, ms) {
    const title = input().toLowerCase();
    const walk = (add, element, depth) => {
      const role = element.role();
      const isPassword = [role, attempt(() => element.subrole())].includes("AXSecureTextField");
      const text = isPassword ? "" : clipped(attempt(() => element.value()), length);
      const name = clipped(attempt(() => element.name()), length);
      const states = attempt(() => element.focused()) ? ["focused"] : [];
      if (depth > DEEPEST || !add({ depth, role: isPassword ? "password text" : role, name, text, states, box: attempt(() => box(element)) })) return false;
      return isPassword || element.uiElements().every((child) => walk(add, child, depth + 1));
    };
    return collect(most, ms, (add, window) => !(window.name() ?? "").toLowerCase().includes(title) || walk(add, window, 0));
  },
  click(at, name, count) {
    const [button, down, up] = BUTTONS[name];
    mouse(MOVED, at);
    for (let nth = 1; nth <= count; nth++) for (const type of [down, up]) mouse(type, at, button, nth);
  },
  scroll(at, direction, count) {
    mouse(MOVED, at);
    const [vertical, horizontal] = WHEEL[direction];
    post($.CGEventCreateScrollWheelEvent2(null, BY_LINES, 2, vertical * count, horizontal * count, 0));
  },
  drag(start, end, name) {
    const [button, down, , dragged] = BUTTONS[name];
    mouse(MOVED, start);
    mouse(down, start, button);
    for (let step = 1; step <= DRAG_STEPS; step++) mouse(dragged, start.map((from, axis) => from + ((end[axis] - from) * step) / DRAG_STEPS), button);
  },
  drop: (at, name) => mouse(BUTTONS[name][2], at, BUTTONS[name][0]),
  type: () => system.keystroke(input().replace(/\n/g, "\r")),
  press(codes, count) {
    for (let nth = 0; nth < count; nth++) for (const isDown of [true, false]) keys(codes, isDown);
  },
  down: (codes) => keys(codes, true),
  up: (codes) => keys(codes, false),
};

function run([verb, given]) {
  return JSON.stringify(VERBS[verb](...JSON.parse(given)) ?? null);
}
