// The pointer on the picture: selecting and dragging joints, panning, zooming and drawing a torso.

import { obstacle } from "./actions.js";
import { setup } from "./api.js";
import { add, saveEdit } from "./moves.js";
import { draw } from "./panel.js";
import { enqueue } from "./queue.js";
import { pan, pixelsPerUnit, pointed, zoom } from "./stage.js";
import { $, complain, isDrawn, moveJoint, moveSkeleton, placeOf, selectedJoint, state } from "./state.js";

// All in screen pixels.
const GRAB_DISTANCE = 24; // from a joint, within which the pointer takes it
const HIDDEN_PENALTY = 10; // added to a hidden joint's distance, so that a visible one on top wins
const DRAG_THRESHOLD = 4; // a shorter movement is a click
const TWITCH = 40; // a shorter movement doesn't replace the joint that the keyboard chose

let drag = null;

const distance = (event, [x, y]) => Math.hypot(event.clientX - x, event.clientY - y);

function jointAt(event) {
  if (!state.overlay) return null;
  const [x, y] = pointed(event);
  const away = (name) => Math.hypot(placeOf(name)[0] - x, placeOf(name)[1] - y) * pixelsPerUnit();
  const cost = (name) => away(name) + HIDDEN_PENALTY * state.hidden.has(name);
  const near = setup.joints.filter((name) => isDrawn(name) && away(name) < GRAB_DISTANCE);
  return near.sort((a, b) => cost(a) - cost(b))[0] ?? null;
}

function kindOfDrag(event, joint) {
  if (state.adding && event.button === 0) return "torso";
  if (!joint) return "pan";
  return event.shiftKey || state.selected.length > 1 ? "skeleton" : "joint";
}

// A drag is a step of the input queue, so keys that are pressed during it wait for its end.
async function runDrag(event) {
  const joint = event.button === 0 && !obstacle() && jointAt(event);
  const kind = kindOfDrag(event, joint);
  if (kind === "joint") Object.assign(state, { selected: [joint], keySelection: null });
  if (kind !== "pan") state.nearby = null;
  $("stage").setPointerCapture(event.pointerId);
  const moved = await new Promise((end) => {
    drag = { kind, joint, at: pointed(event), from: [event.clientX, event.clientY], moved: false, end };
  });
  if (!moved || kind === "pan") return;
  if (kind === "torso") await add(...state.adding);
  else saveEdit();
}

function follow(event) {
  drag.moved ||= distance(event, drag.from) >= DRAG_THRESHOLD;
  if (!drag.moved) return;
  const point = pointed(event);
  const step = [point[0] - drag.at[0], point[1] - drag.at[1]];
  if (drag.kind === "pan") pan(step);
  else if (drag.kind === "torso") state.adding = [drag.at, point];
  else {
    if (drag.kind === "joint") moveJoint(drag.joint, step);
    else moveSkeleton(step);
    drag.at = point;
  }
}

function hover(event) {
  if (state.keySelection) {
    state.keySelection.pointer ??= [event.clientX, event.clientY];
    if (distance(event, state.keySelection.pointer) < TWITCH) return false;
    state.keySelection = null;
  }
  const joint = state.selected.length < 2 && jointAt(event);
  if (!joint || joint === selectedJoint()) return false;
  state.selected = [joint];
  return true;
}

const isEditable = () => state.person && !state.waiting;

$("stage").addEventListener("pointerdown", (event) => {
  document.activeElement.blur();
  if (!isEditable() || drag) return;
  complain(null);
  enqueue(() => runDrag(event));
});

$("stage").addEventListener("pointermove", (event) => {
  if (!event.isPrimary || !isEditable()) return;
  if (drag) follow(event);
  if (drag || hover(event)) draw();
});

for (const type of ["pointerup", "pointercancel", "lostpointercapture"]) {
  addEventListener(type, () => {
    drag?.end(drag.moved);
    drag = null;
  });
}

$("stage").addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(pointed(event), event.deltaY > 0 ? 1.15 : 1 / 1.15);
  draw();
});
