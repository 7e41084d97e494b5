// The mouse on the picture: dragging joints, panning, zooming and marking a new person's torso.

import { setup } from "./api.js";
import { draw, pan, pixelsPerUnit, pointed, zoom } from "./stage.js";
import { $, complain, shift, state } from "./state.js";
import * as work from "./work.js";

const GRAB_PIXELS = 24;
let drag = null;

export const isDragging = () => Boolean(drag);

function nearest(event) {
  const [x, y] = pointed(event);
  const away = (name) => Math.hypot(state.places[name][0] - x, state.places[name][1] - y) * pixelsPerUnit();
  const name = setup.joints.reduce((best, other) => (away(other) < away(best) ? other : best));
  return state.overlay && away(name) < GRAB_PIXELS ? name : null;
}

$("stage").addEventListener("pointerdown", (event) => {
  if (!state.person || !work.isSeen(event)) return;
  document.activeElement.blur();
  const name = event.button === 0 && nearest(event);
  const whole = name && (event.shiftKey || state.selected.length > 1);
  const kind = state.adding && event.button === 0 ? "torso" : whole ? "skeleton" : name ? "joint" : "pan";
  drag = { kind, name, person: state.person, at: pointed(event), from: [event.clientX, event.clientY], moved: false };
  if (kind === "joint") state.selected = [name];
  if (kind !== "pan") state.nearby = null;
  $("stage").setPointerCapture(event.pointerId);
  draw();
});

$("stage").addEventListener("pointermove", (event) => {
  if (!state.person || !work.isSeen(event)) return;
  if (drag?.person === state.person) {
    drag.moved ||= Math.hypot(event.clientX - drag.from[0], event.clientY - drag.from[1]) > 2;
    if (drag.moved) follow(pointed(event));
  } else {
    const name = state.selected.length < 2 && nearest(event);
    if (!name || name === state.selected[0]) return;
    state.selected = [name];
  }
  draw();
});

function follow(point) {
  const step = [point[0] - drag.at[0], point[1] - drag.at[1]];
  if (drag.kind === "pan") pan(step);
  if (drag.kind === "torso") state.adding = [drag.at, point];
  if (drag.kind === "skeleton") {
    shift(setup.joints, step);
    drag.at = point;
  }
  if (drag.kind === "joint") {
    state.places[drag.name] = point;
    state.hidden.delete(drag.name);
  }
}

for (const type of ["pointerup", "pointercancel"]) {
  $("stage").addEventListener(type, () => {
    if (drag?.moved && drag.kind !== "pan" && drag.person === state.person) {
      complain(null);
      const adding = drag.kind === "torso";
      work.attempt(() => (adding ? work.add(...state.adding) : work.write()));
    }
    drag = null;
  });
}

$("stage").addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(pointed(event), event.deltaY > 0 ? 1.15 : 1 / 1.15);
  draw();
});
