// The review page. The stage's units are the frame's pixels, with (0, 0) at the first one's centre.

const $ = (id) => document.getElementById(id);
const setup = await (await fetch("setup")).json();
const GRAB_PIXELS = 24;

let labeller = setup.labeller ?? sessionStorage.getItem("labeller");
let person = null; // as the server sent it, with `label` kept up to date
let places = {}; // each joint's [x, y], also while it is hidden
let hidden = new Set();
let selected = null;
let dragging = null;
let view = [0, 0, 1, 1];
let wholeFrame = false;
const skipped = new Set();
const visited = [];
const undos = [];

// Talking to the server

async function ask(route, fields) {
  const body = JSON.stringify({ labeller, ...fields });
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(route, { method: "POST", headers, body }).catch(() => {
    throw new Error("flicker dataset review is no longer running");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  const { people, done, yours } = answer.progress;
  Object.assign($("progress"), { max: people, value: done });
  $("counts").textContent = `${done} of ${people} done; ${yours} by ${labeller}`;
  return answer;
}

// One step at a time. Input during a step is dropped if the step brings another person.
let steps = Promise.resolve();
let waiting = 0;
function enqueue(step) {
  const meant = person?.id;
  document.body.dataset.busy = ++waiting;
  steps = steps.then(async () => {
    try {
      if (person?.id === meant) await step();
      $("error").hidden = true;
    } catch (error) {
      $("error").textContent = `Not saved: ${error.message}`;
      $("error").hidden = false;
      adopt(person?.label);
    }
    draw();
    document.body.dataset.busy = --waiting;
  });
}

async function open(id = null) {
  const found = (await ask("open", { person: id, skipped: [...skipped] })).person;
  if (found) {
    const picture = Object.assign(new Image(), { src: `image/${found.id}` });
    await picture.decode();
    set($("frame"), { href: picture.src, width: found.size[0], height: found.size[1] });
  }
  [person, selected, dragging, wholeFrame] = [found, null, null, false];
  history.replaceState(null, "", person ? `#${person.id}` : "#");
  adopt(person?.label);
  if (person) frame();
}

async function moveOn() {
  const left = person?.id;
  await open();
  if (left) visited.push(left);
}

function adopt(label) {
  const joints = label?.joints ?? {};
  hidden = new Set(setup.joints.filter((name) => joints[name] === null));
  places = Object.fromEntries(setup.joints.map((name) => [name, joints[name] ?? person?.model[name]]));
}

// An edit leaves an accepted person accepted.
async function save(status = person.label?.status === "accepted" ? "accepted" : "edited", reason = "") {
  const joints = Object.fromEntries(setup.joints.map((name) => [name, hidden.has(name) ? null : places[name]]));
  const label = { status, reason, joints };
  await ask("save", { person: person.id, label });
  undos.push({ id: person.id, label: person.label });
  person.label = label;
}

// Actions

const twin = (name) => name.replace(/^(left|right)/, (side) => (side === "left" ? "right" : "left"));

const onPerson = {
  async accept() {
    await save("accepted");
    await moveOn();
  },
  async reject(reason) {
    await save("rejected", reason);
    await moveOn();
  },
  async hide() {
    if (!selected) return;
    if (!hidden.delete(selected)) hidden.add(selected);
    await save();
  },
  async swap() {
    const turned = (name) => (name.endsWith("eye") ? name : twin(name));
    places = Object.fromEntries(setup.joints.map((name) => [name, places[turned(name)]]));
    hidden = new Set([...hidden].map(turned));
    await save();
  },
  async nudge([right, down]) {
    if (!selected) return;
    places[selected] = [places[selected][0] + right, places[selected][1] + down];
    await save();
  },
  async skip() {
    skipped.add(person.id);
    await moveOn();
  },
  cycle() {
    selected = setup.joints[(setup.joints.indexOf(selected) + 1) % setup.joints.length];
  },
  zoom() {
    wholeFrame = !wholeFrame;
    frame();
  },
};

const anyTime = {
  async undo() {
    if (!undos.length) return;
    const { id, label } = undos.at(-1);
    await ask("save", { person: id, label });
    undos.pop();
    if (id !== person?.id) return open(id);
    person.label = label;
    adopt(label);
  },
  async back() {
    if (visited.length) await open(visited.pop());
  },
};

function act(action, argument) {
  if (!dragging) enqueue(() => (anyTime[action] ?? (person && onPerson[action]))?.(argument));
}

// Drawing

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const shape = (tag, attributes) => set(document.createElementNS($("stage").namespaceURI, tag), attributes);
const sideOf = (name) => name.split("_")[0];

function frame() {
  const [x1, y1, x2, y2] = person.torso;
  const corners = [[x1, y1 - 0.5 * (y2 - y1)], [x2, y2], ...Object.values(places)];
  if (wholeFrame) corners.push([0, 0], person.size);
  const margin = wholeFrame ? 10 : 0.4 * (y2 - y1);
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const [left, top] = [Math.min(...xs) - margin, Math.min(...ys) - margin];
  view = [left, top, Math.max(...xs) + margin - left, Math.max(...ys) + margin - top];
}

function draw() {
  $("stage").classList.toggle("empty", !person);
  $("finished").hidden = Boolean(person) || !$("error").hidden;
  $("finished").textContent = skipped.size
    ? "Nobody is left but those you moved past. Reload the page to see them."
    : "Nobody is left. Run flicker dataset merge.";
  $("title").textContent = person ? `Person ${person.id}` : "flicker review";
  $("image").textContent = person?.image ?? "";
  const label = person?.label;
  $("status").textContent = label ? `${label.status} ${label.reason}` : person ? "model-labelled" : "";
  $("joint").textContent = selected ? selected.replace("_", " ") + (hidden.has(selected) ? ", hidden" : "") : "";
  if (!person) return;
  set($("stage"), { viewBox: view.join(" ") });
  const pixel = 1 / $("stage").getScreenCTM().a;
  const bones = setup.bones.map((ends) => ends.map((joint) => setup.joints[joint]));
  $("bones").replaceChildren(
    ...bones.filter((ends) => !ends.some((name) => hidden.has(name))).map(([a, b]) => {
      const [[x1, y1], [x2, y2]] = [places[a], places[b]];
      return shape("line", { x1, y1, x2, y2, class: sideOf(a) === sideOf(b) ? sideOf(a) : "" });
    }),
  );
  $("joints").replaceChildren(
    ...setup.joints.map((name) => {
      const [cx, cy] = places[name];
      const classes = [sideOf(name), hidden.has(name) ? "hidden" : "", name === selected ? "selected" : ""];
      return shape("circle", { id: name, cx, cy, r: (/eye|nose/.test(name) ? 5 : 8) * pixel, class: classes.join(" ") });
    }),
  );
}

// Input

function pointed(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("stage").getScreenCTM().inverse());
  return [x, y];
}

function nearest(event) {
  const [x, y] = pointed(event);
  const away = (name) => Math.hypot(places[name][0] - x, places[name][1] - y) * $("stage").getScreenCTM().a;
  const name = setup.joints.reduce((best, other) => (away(other) < away(best) ? other : best));
  return away(name) < GRAB_PIXELS ? name : null;
}

$("stage").addEventListener("pointerdown", (event) => {
  const name = person && event.button === 0 && nearest(event);
  if (!name) return;
  selected = name;
  dragging = { name, from: [event.clientX, event.clientY], moved: false };
  $("stage").setPointerCapture(event.pointerId);
  draw();
});

$("stage").addEventListener("pointermove", (event) => {
  if (!person) return;
  if (dragging) {
    dragging.moved ||= Math.hypot(event.clientX - dragging.from[0], event.clientY - dragging.from[1]) > 2;
    if (!dragging.moved) return;
    places[dragging.name] = pointed(event);
    hidden.delete(dragging.name);
  } else {
    selected = nearest(event) ?? selected;
  }
  draw();
});

for (const type of ["pointerup", "pointercancel"]) {
  $("stage").addEventListener(type, () => {
    if (dragging?.moved) enqueue(() => save());
    dragging = null;
  });
}

$("stage").addEventListener("wheel", (event) => {
  event.preventDefault();
  const [x, y] = pointed(event);
  const factor = Math.min(Math.max(event.deltaY > 0 ? 1.15 : 1 / 1.15, 20 / view[2]), 20000 / view[2]);
  view = [x + (view[0] - x) * factor, y + (view[1] - y) * factor, view[2] * factor, view[3] * factor];
  draw();
});

const buttons = [...document.querySelectorAll("nav button")];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

for (const button of buttons) {
  button.addEventListener("click", () => {
    button.blur();
    act(button.dataset.action ?? "reject", button.dataset.reason);
  });
}

addEventListener("keydown", (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if ($("welcome").open || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  if (key === "Enter" && buttons.includes(event.target)) return;
  const button = buttons.find((each) => each.dataset.keys.split(" ").includes(key));
  if (!button && !ARROWS[key]) return;
  event.preventDefault();
  if (ARROWS[key]) act("nudge", ARROWS[key]);
  else if (!event.repeat) button.click();
});

const openNamed = () => enqueue(() => open(Number(location.hash.slice(1)) || null));
addEventListener("hashchange", openNamed);
addEventListener("resize", draw);
addEventListener("beforeunload", (event) => waiting && event.preventDefault());

$("welcome").addEventListener("cancel", (event) => event.preventDefault());
$("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  labeller = $("name").value.trim();
  sessionStorage.setItem("labeller", labeller);
  $("welcome").close();
  openNamed();
});

if (labeller) openNamed();
else $("welcome").showModal();
