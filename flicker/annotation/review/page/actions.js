// What the buttons and their keys do.

import { request, setup } from "./api.js";
import * as list from "./list.js";
import { accepted, fit } from "./stage.js";
import { $, adopt, byJoint, complain, shift, state } from "./state.js";
import * as work from "./work.js";

const twin = (name) => name.replace(/^(left|right)/, (side) => (side === "left" ? "right" : "left"));

function decide(status, reason) {
  work.attempt(() => work.write(status, reason));
  return work.moveOn();
}

async function showList(shown) {
  $("list").hidden = !shown;
  await list.fill();
  work.prepareNext();
}

// These change the person who is shown, so they wait until the labeller has seen them.
const edits = {
  accept() {
    if (state.person.damaged) throw new Error("Not saved: the image is damaged");
    if (state.hidden.size === setup.joints.length) throw new Error("Not saved: every joint is hidden; reject the person instead");
    return decide("accepted");
  },
  reject: (reason) => decide("rejected", reason),
  skip: work.skip,
  hide() {
    if (state.selected.length !== 1) return null;
    if (!state.hidden.delete(state.selected[0])) state.hidden.add(state.selected[0]);
    return work.write();
  },
  swap() {
    const turned = (name) => (name.endsWith("eye") ? name : twin(name));
    state.places = byJoint((name) => state.places[turned(name)]);
    state.hidden = new Set([...state.hidden].map(turned));
    return work.write();
  },
  nudge(step) {
    shift(state.selected, step);
    return state.selected.length && work.write();
  },
  take(number) {
    const labels = accepted();
    if (!labels.length) return null;
    state.person.taken = Number(number ?? (state.person.taken ?? -1) + 1) % labels.length;
    adopt(labels[state.person.taken].joints);
    return work.write();
  },
  cycle() {
    const now = state.selected.length === 1 ? setup.joints.indexOf(state.selected[0]) : -1;
    state.selected = [setup.joints[(now + 1) % setup.joints.length]];
  },
  selectAll() {
    state.selected = state.selected.length > 1 ? [] : setup.joints;
  },
  add() {
    state.adding = state.adding ? null : [];
    if (state.adding) fit(true);
  },
};

const views = {
  zoom: () => fit(),
  overlay: () => (state.overlay = !state.overlay),
  names: () => (state.names = !state.names),
  brighten: (step) => (state.brightness = Math.min(Math.max(state.brightness + Number(step), -4), 10)),
  async step(by) {
    const { person } = state;
    const offset = (state.nearby?.offset ?? 0) + Number(by);
    if (Math.abs(offset) > setup.reach) return;
    const picture = offset ? await (await request(`nearby/${person.id}/${offset}`)).blob() : null;
    URL.revokeObjectURL(state.nearby?.address);
    if (person === state.person) state.nearby = picture && { offset, address: URL.createObjectURL(picture) };
  },
};

const moves = {
  undo: () => work.replay("undo", "redo"),
  redo: () => work.replay("redo", "undo"),
  back: work.back,
};

const anyTime = {
  open: (id) => work.open(Number(id)),
  list: () => showList($("list").hidden),
  filter: () => showList(true),
  goTo() {
    const filled = $("list").hidden && showList(true);
    $("number").select();
    return filled;
  },
  cancel: () => Object.assign(state, { adding: null, nearby: null, selected: [] }),
};

export function act(event, name, argument) {
  const ready = name in anyTime || (name in views ? state.person : work.isSeen(event) && (name in moves || state.person));
  if (!ready) return;
  complain(null);
  if (name in edits) state.nearby = null;
  work.attempt(() => (edits[name] ?? views[name] ?? moves[name] ?? anyTime[name])(argument));
}
