// What the buttons and their keys do.

import { setup } from "./api.js";
import { request } from "./connection.js";
import * as list from "./list.js";
import * as moves from "./moves.js";
import { enqueue, inBackground } from "./queue.js";
import { fit, reveal } from "./stage.js";
import { $, acceptedByOthers, adopt, byJoint, complain, moveJoint, moveSkeleton, placeOf, selectedJoint, state } from "./state.js";

// Why the person on the screen can't be changed, if they can't.
export function obstacle() {
  const { id, holder, damaged } = state.person;
  if (holder) return `${holder} is working on person ${id}; press N to move on`;
  if (state.adding) return "Drag the new person's torso first, or press Escape";
  return damaged ? "This image is damaged; press N to move on" : null;
}

// These change the pose. Each returns whether it did.
const edits = {
  hide() {
    const name = selectedJoint();
    if (name && state.hidden.has(name)) moveJoint(name, [0, 0]);
    else if (name) state.hidden.add(name);
    return name;
  },
  swap() {
    state.places = byJoint((name) => state.places[setup.turned[name]]);
    state.hidden = new Set([...state.hidden].map((name) => setup.turned[name]));
    return true;
  },
  nudge(step) {
    if (selectedJoint()) moveJoint(selectedJoint(), step);
    else if (state.selected.length) moveSkeleton(step);
    state.keySelection ??= {};
    return state.selected.length;
  },
  take(number) {
    const labels = acceptedByOthers();
    if (!labels.length) return false;
    state.person.taken = Number(number ?? (state.person.taken ?? -1) + 1) % labels.length;
    adopt(labels[state.person.taken].joints);
    return true;
  },
};

const decisions = {
  accept() {
    if (state.hidden.size === setup.joints.length) throw new Error("Not saved: every joint is hidden; reject the person instead");
    return moves.decide("accepted");
  },
  reject: (reason) => moves.decide("rejected", reason),
};

// These change only the view or the selection.
const views = {
  cycle() {
    const name = setup.joints[(setup.joints.indexOf(selectedJoint()) + 1) % setup.joints.length];
    Object.assign(state, { selected: [name], keySelection: {} });
    reveal(placeOf(name));
  },
  selectAll: () => (state.selected = state.selected.length > 1 ? [] : setup.joints),
  add() {
    Object.assign(state, { adding: state.adding ? null : [], nearby: null });
    if (state.adding) fit(true);
  },
  cancel: () => Object.assign(state, { adding: null, nearby: null, selected: [], keySelection: null }),
  zoom: () => fit(),
  overlay: () => (state.overlay = !state.overlay),
  names: () => (state.names = !state.names),
  brighten: (step) => (state.brightness = Math.min(Math.max(state.brightness + Number(step), -4), 10)),
  resetBrightness: () => (state.brightness = 0),
  step(by) {
    const offset = (state.nearby?.offset ?? 0) + Number(by);
    if (Math.abs(offset) > setup.maxOffset) return;
    state.nearby = offset ? { offset, address: state.nearby?.address, loading: true } : null;
    if (offset) inBackground(() => loadNearby(state.nearby));
  },
};

let nearbyAddress = null;

// An edit, a move or another step replaces `state.nearby`, and a late answer then changes nothing.
async function loadNearby(wanted) {
  try {
    const picture = await (await request(`nearby/${state.person.id}/${wanted.offset}`)).blob();
    if (state.nearby !== wanted) return;
    URL.revokeObjectURL(nearbyAddress);
    nearbyAddress = URL.createObjectURL(picture);
    Object.assign(wanted, { address: nearbyAddress, loading: false });
  } catch (error) {
    if (state.nearby !== wanted) return;
    state.nearby = null;
    throw error;
  }
}

const navigation = {
  open: (id) => moves.open(Number(id)),
  skip: moves.skip,
  back: moves.back,
  undo: () => moves.replay("undo", "redo"),
  redo: () => moves.replay("redo", "undo"),
};

// These bypass the queue, because they decide where the keys after them go.
const immediate = {
  list() {
    $("list").hidden = !$("list").hidden;
    inBackground(list.fill);
  },
  goTo() {
    $("goto").hidden = false;
    $("number").select();
  },
};

function perform(name, argument, time) {
  if (name in navigation) return navigation[name](argument);
  if (!state.person) return name === "accept" ? moves.next() : null;
  if (name in views) return views[name](argument);
  if (obstacle()) throw new Error(obstacle());
  Object.assign(state, { nearby: null, overlay: true });
  if (name in edits) return edits[name](argument) && moves.saveEdit();
  if (time >= state.shownAt + moves.GLANCE_MILLISECONDS) return decisions[name](argument);
  if (state.loss) return complain(`${state.loss}. Check the person, and press again.`);
  return complain(`Person ${state.person.id} had only just appeared, so they were not ${name}ed. Press again.`);
}

export function act(event, name, argument) {
  complain(null);
  if (name in immediate) immediate[name]();
  else enqueue(() => perform(name, argument, event.timeStamp));
}
