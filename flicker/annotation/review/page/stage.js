// Drawing the picture, the skeletons and the panel beside them.

import { session, setup } from "./api.js";
import { $, shownJoints, state } from "./state.js";

const COLOURS = 5;
let view = [0, 0, 1, 1];
let wholeFrame = false;

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function shape(tag, attributes, ...children) {
  const element = set(document.createElementNS($("stage").namespaceURI, tag), attributes);
  element.append(...children);
  return element;
}

const sideOf = (name) => name.split("_")[0];
const spoken = (name) => name.replace("_", " ");
const line = ([x1, y1], [x2, y2], kind = "") => shape("line", { x1, y1, x2, y2, class: kind });

export function bones(joints) {
  return setup.bones
    .map((ends) => ends.map((joint) => setup.joints[joint]))
    .filter(([a, b]) => joints[a] && joints[b])
    .map(([a, b]) => line(joints[a], joints[b], sideOf(a) === sideOf(b) ? sideOf(a) : ""));
}

// The view

export const pixelsPerUnit = () => $("stage").getScreenCTM().a;

export function pointed(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("stage").getScreenCTM().inverse());
  return [x, y];
}

export function fit(whole = !wholeFrame) {
  wholeFrame = whole;
  const [x1, y1, x2, y2] = state.person.torso;
  const corners = [[x1, y1 - 0.5 * (y2 - y1)], [x2, y2], ...Object.values(state.places)];
  if (whole) corners.push([0, 0], state.person.size);
  const margin = whole ? 10 : 0.4 * (y2 - y1);
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const [left, top] = [Math.min(...xs) - margin, Math.min(...ys) - margin];
  view = [left, top, Math.max(...xs) + margin - left, Math.max(...ys) + margin - top];
}

export function pan([right, down]) {
  view = [view[0] - right, view[1] - down, view[2], view[3]];
}

export function zoom([x, y], wanted) {
  const factor = Math.min(Math.max(wanted, 20 / view[2]), 20000 / view[2]);
  view = [x + (view[0] - x) * factor, y + (view[1] - y) * factor, view[2] * factor, view[3] * factor];
}

// Drawing

export function draw() {
  drawPanel();
  const { person } = state;
  $("stage").classList.toggle("empty", !person);
  $("stage").classList.toggle("adding", Boolean(state.adding));
  if (!person) return;
  set($("stage"), { viewBox: view.join(" ") });
  const href = state.nearby?.address ?? person.address ?? "";
  if ($("frame").getAttribute("href") !== href) set($("frame"), { href });
  set($("frame"), { width: person.size[0], height: person.size[1] });
  $("frame").style.filter = state.brightness ? `brightness(${1.25 ** state.brightness})` : "";
  $("overlay").classList.toggle("off", !state.overlay);
  const pixel = 1 / pixelsPerUnit();
  const text = ([x, y], words, kind = "") => {
    const gap = kind === "right" ? -11 : 11;
    return shape("text", { x: x + gap * pixel, y: y + 4 * pixel, "font-size": 12 * pixel, class: kind }, words);
  };
  $("overlay").replaceChildren(
    ...person.regions.map(([x, y, x2, y2]) => shape("rect", { x, y, width: x2 - x, height: y2 - y })),
    ...person.neighbours.map(({ id, joints }) => {
      const anchor = Object.values(joints).findLast(Boolean);
      return shape("g", { class: "neighbour" }, ...bones(joints), ...(anchor ? [text(anchor, `${id}`)] : []));
    }),
    ...accepted().map(({ joints }, n) => {
      const marks = ["left_wrist", "right_wrist"].filter((name) => joints[name]);
      const sides = marks.map((name) => text(joints[name], name[0].toUpperCase()));
      return shape("g", { class: `other labeller-${n % COLOURS}` }, ...bones(joints), ...sides);
    }),
    ...bones(shownJoints()),
    ...setup.joints.map((name) => joint(name, pixel)),
    ...(state.names ? setup.joints.map((name) => text(state.places[name], spoken(name), sideOf(name))) : []),
    ...(state.adding?.length === 2 ? [line(...state.adding)] : []),
  );
}

function joint(name, pixel) {
  const [cx, cy] = state.places[name];
  const circle = shape("circle", { id: name, cx, cy, r: (/eye|nose/.test(name) ? 5 : 8) * pixel, class: sideOf(name) });
  circle.classList.toggle("hidden", state.hidden.has(name));
  circle.classList.toggle("selected", state.selected.includes(name));
  circle.classList.toggle("disputed", state.person.disputed.includes(name));
  return circle;
}

// The other labellers who placed joints.
export const accepted = () => state.person?.others.filter((label) => label.status === "accepted") ?? [];

function drawPanel() {
  const { person } = state;
  $("title").textContent = person ? `Person ${person.id}` : "flicker review";
  $("who").textContent = session.labeller ?? "";
  $("image").textContent = person?.image ?? "";
  $("status").textContent = $("status").title = person ? status(person) : "";
  $("hint").textContent = person ? hint(person) : "";
  $("finished").hidden = !state.finished;
  if (session.progress) {
    const { people, done, yours, damaged } = session.progress;
    Object.assign($("progress"), { max: people || 1, value: done });
    const counts = setup.settle ? `${done} of ${people} disputes settled` : `${done} of ${people} done; ${yours} by ${session.labeller}`;
    $("counts").textContent = counts;
    const rest = damaged
      ? `${damaged} can't be shown: their images are damaged. Delete those, and repeat flicker dataset build.`
      : done < people
        ? `${people - done} still need other labellers.`
        : "Run flicker dataset merge.";
    $("finished").textContent = `${done < people ? "Nobody else is there for you." : "Nobody is left."} ${rest}`;
  }
  const on = { overlay: state.overlay, names: state.names, add: state.adding, selectAll: state.selected.length > 1 };
  for (const [action, value] of Object.entries(on)) {
    document.querySelector(`[data-action=${action}]`).classList.toggle("on", Boolean(value));
  }
}

export function drawOthers() {
  const buttons = (state.person?.others ?? []).map((label) => {
    const n = accepted().indexOf(label);
    const textContent = `${label.labeller}: ${label.status} ${label.reason}`;
    const button = Object.assign(document.createElement("button"), { textContent, disabled: n < 0 });
    if (n >= 0) button.className = `labeller-${n % COLOURS}`;
    Object.assign(button.dataset, { action: "take", argument: n });
    return button;
  });
  $("others").replaceChildren(...buttons);
}

function status({ label, others, disputed, state: merged }) {
  const own = label ? `${label.status} ${label.reason}`.trim() : others.length ? `${merged} by others` : "model-labelled";
  return disputed.length && (!label || !setup.settle) ? `disputed: ${disputed.map(spoken).join(", ")}` : own;
}

function hint(person) {
  const [name] = state.selected;
  if (person.damaged) return "This image is damaged. Press N to move on.";
  if (state.adding) return "Drag from between the new person's shoulders to between their hips";
  if (state.nearby) return `frame ${state.nearby.offset > 0 ? "+" : ""}${state.nearby.offset}; any edit goes back`;
  if (state.selected.length > 1) return "all joints";
  return name ? spoken(name) + (state.hidden.has(name) ? ", hidden" : "") : "";
}
