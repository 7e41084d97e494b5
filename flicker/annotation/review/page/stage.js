// Drawing the picture and the skeletons on it, and panning and zooming them.

import { setup } from "./api.js";
import { bones, colourOf, line, set, shape, sideOf, spoken } from "./shapes.js";
import { $, acceptedByOthers, isDrawn, isOutOfFrame, placeOf, shownJoints, state } from "./state.js";

let view = [0, 0, 1, 1];
let wholeFrame = false;

// The view

export const pixelsPerUnit = () => $("stage").getScreenCTM().a;

export function pointed(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("stage").getScreenCTM().inverse());
  return [x, y];
}

// Frames the person with every labeller's joints, or else the whole picture.
export function fit(whole = !wholeFrame) {
  wholeFrame = whole;
  const [x1, y1, x2, y2] = state.person.torso;
  const own = setup.joints.filter((name) => !isOutOfFrame(name)).map(placeOf);
  const others = acceptedByOthers().flatMap(({ joints }) => Object.values(joints).filter(Boolean));
  const corners = [[x1, y1 - 0.5 * (y2 - y1)], [x2, y2], ...own, ...others];
  if (whole) corners.push([0, 0], state.person.size);
  const margin = whole ? 10 : 0.4 * (y2 - y1);
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const [left, top] = [Math.min(...xs) - margin, Math.min(...ys) - margin];
  view = [left, top, Math.max(...xs) + margin - left, Math.max(...ys) + margin - top];
}

// Pans just far enough to bring a point into view.
export function reveal(point) {
  const margin = 20 / pixelsPerUnit();
  const { left, top, right, bottom } = $("stage").getBoundingClientRect();
  const [low, high] = [pointed({ clientX: left, clientY: top }), pointed({ clientX: right, clientY: bottom })];
  pan(point.map((value, axis) => Math.min(Math.max(value, low[axis] + margin), high[axis] - margin) - value));
}

export function pan([right, down]) {
  view = [view[0] - right, view[1] - down, view[2], view[3]];
}

export function zoom([x, y], wanted) {
  const factor = Math.min(Math.max(wanted, 20 / view[2]), 20000 / view[2]);
  view = [x + (view[0] - x) * factor, y + (view[1] - y) * factor, view[2] * factor, view[3] * factor];
}

// Drawing

export function drawStage() {
  const { person } = state;
  $("stage").classList.toggle("empty", !person);
  $("stage").classList.toggle("adding", Boolean(state.adding));
  $("stage").classList.toggle("waiting", state.waiting);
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
  const drawn = setup.joints.filter(isDrawn).sort((a, b) => state.hidden.has(b) - state.hidden.has(a));
  $("overlay").replaceChildren(
    ...person.regions.map(([x, y, x2, y2]) => shape("rect", { x, y, width: x2 - x, height: y2 - y })),
    ...person.neighbours.map(({ id, joints }) => {
      const anchor = joints.nose ?? Object.values(joints).find(Boolean);
      return shape("g", { class: "neighbour" }, ...bones(joints), ...(anchor ? [text(anchor, `${id}`)] : []));
    }),
    ...acceptedByOthers().map(({ joints }, n) => {
      const dots = Object.values(joints).filter(Boolean).map(([cx, cy]) => shape("circle", { cx, cy, r: 2 * pixel }));
      const wrists = ["left_wrist", "right_wrist"].filter((name) => joints[name]);
      const sides = wrists.map((name) => text(joints[name], name[0].toUpperCase(), n % 2 ? "right" : ""));
      return shape("g", { class: `other ${colourOf(n)}` }, ...bones(joints), ...dots, ...sides);
    }),
    ...bones(shownJoints()),
    ...drawn.map((name) => ring(name, pixel)),
    ...(state.names ? drawn.map((name) => text(placeOf(name), spoken(name), sideOf(name))) : []),
    ...(state.adding?.length === 2 ? [line(...state.adding)] : []),
  );
}

function ring(name, pixel) {
  const [cx, cy] = placeOf(name);
  const r = (/_eye$|_ear$|^nose$/.test(name) ? 5 : 8) * pixel;
  const circle = shape("circle", { "data-joint": name, cx, cy, r, class: sideOf(name) });
  circle.classList.toggle("hidden", state.hidden.has(name));
  circle.classList.toggle("selected", state.selected.includes(name));
  circle.classList.toggle("disputed", state.person.disputed.includes(name));
  return circle;
}
