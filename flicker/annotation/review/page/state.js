// What the page shows now. Places are in the frame's pixels, with (0, 0) at the first one's centre.

import { setup } from "./api.js";

export const $ = (id) => document.getElementById(id);

export const state = {
  person: null, // as the server described them, with `label` kept up to date
  finished: false,
  places: {}, // each joint's [x, y], also while it is hidden
  hidden: new Set(),
  selected: [], // one joint, or all of them
  adding: null, // while a person is being added: the ends of their torso so far
  nearby: null, // while another frame of the film is shown: its offset and its address
  overlay: true,
  names: false,
  brightness: 0,
};

export const byJoint = (value) => Object.fromEntries(setup.joints.map((name) => [name, value(name)]));

export function adopt(joints = state.person?.label?.joints) {
  const given = { ...state.person?.start, ...joints };
  state.hidden = new Set(setup.joints.filter((name) => !given[name]));
  state.places = byJoint((name) => given[name] ?? state.person?.start[name] ?? state.person?.places[name]);
}

// In hundredths of a pixel, as the server stores them.
const rounded = (place) => place.map((value) => Math.round(100 * value) / 100);
export const shownJoints = () => byJoint((name) => (state.hidden.has(name) ? null : rounded(state.places[name])));

export function shift(names, [right, down]) {
  for (const name of names) {
    const [x, y] = state.places[name];
    state.places[name] = [x + right, y + down];
  }
}

export function complain(message) {
  $("error").textContent = message ?? "";
  $("error").hidden = !message;
}
