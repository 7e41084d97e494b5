// What the page shows now. Positions are in the frame's pixels, with (0, 0) at the first one's centre.

import { setup } from "./api.js";

export const $ = (id) => document.getElementById(id);

export const state = {
  person: null, // as the server described them, with `label` and `shown` kept up to date
  shownAt: Infinity, // when they appeared, on the clock of `event.timeStamp`
  loss: null, // what a failed save has lost of the person shown
  waiting: true, // whether another person is on the way
  places: {}, // each joint's [x, y], also while it is hidden
  hidden: new Set(),
  selected: [], // one joint, or all of them
  keySelection: null, // while the keyboard's choice of a joint holds: where the pointer was resting
  adding: null, // while a person is being added: the ends of their torso so far
  nearby: null, // while another frame of the film is shown: its offset and its address
  overlay: true,
  names: false,
  brightness: 0,
};

export const byJoint = (value) => Object.fromEntries(setup.joints.map((name) => [name, value(name)]));

// Shows a label's joints. Those that it doesn't list come from the person's starting pose.
export function adopt(joints) {
  const given = { ...state.person.start, ...joints };
  state.hidden = new Set(setup.joints.filter((name) => !given[name]));
  state.places = byJoint((name) => given[name] ?? state.person.places[name]);
}

// In hundredths of a pixel, as the server stores them.
const rounded = (place) => place.map((value) => Math.round(100 * value) / 100);
export const shownJoints = () => byJoint((name) => (state.hidden.has(name) ? null : rounded(state.places[name])));

const clamped = (place) => place.map((value, axis) => Math.min(Math.max(value, 0), state.person.size[axis] - 1));

// A hidden leg outside the frame is drawn only while it is selected, and then at the frame's edge.
export const isOutOfFrame = (name) =>
  state.hidden.has(name) &&
  setup.extraJoints.includes(name) &&
  clamped(state.places[name]).some((value, axis) => value !== state.places[name][axis]);
export const isDrawn = (name) => !isOutOfFrame(name) || selectedJoint() === name;
export const placeOf = (name) => (isOutOfFrame(name) ? clamped(state.places[name]) : state.places[name]);

export const selectedJoint = () => (state.selected.length === 1 ? state.selected[0] : null);

// Moving a single joint also shows it, because only visible joints have a stored position.
export function moveJoint(name, [right, down]) {
  const [x, y] = placeOf(name);
  state.places[name] = [x + right, y + down];
  state.hidden.delete(name);
}

export function moveSkeleton([right, down]) {
  state.places = byJoint((name) => [state.places[name][0] + right, state.places[name][1] + down]);
}

export const acceptedByOthers = () => state.person?.others.filter((label) => label.status === "accepted") ?? [];

// Shows a message, or clears it. A loss stays, because the next key may come before it has been read.
export function complain(message) {
  $("error").textContent = message ?? state.loss ?? "";
  $("error").hidden = !$("error").textContent;
}
