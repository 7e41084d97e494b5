// Moving from person to person. These functions run as steps of the input queue.

import { ask } from "./api.js";
import { Conflict } from "./connection.js";
import { past } from "./history.js";
import * as list from "./list.js";
import { draw } from "./panel.js";
import { enqueue, inBackground } from "./queue.js";
import { hasFailed, record, rollBack } from "./saving.js";
import { fit } from "./stage.js";
import { adopt, byJoint, complain, state } from "./state.js";

// A decision that comes sooner than this after a person appeared was made without seeing them.
export const GLANCE_MILLISECONDS = 350;

let preloaded = null; // keeps the likely next picture in the browser's memory

const pictureOf = (id) => Object.assign(new Image(), { src: `image/${id}` });

async function load(route, fields) {
  const { person, preload } = await ask(route, fields);
  if (person && !person.damaged) {
    person.picture = preloaded?.getAttribute("src") === `image/${person.id}` ? preloaded : pictureOf(person.id);
    await person.picture.decode().then(
      () => (person.address = person.picture.src),
      () => (person.damaged = true),
    );
  }
  preloaded = preload ? pictureOf(preload) : null;
  return person;
}

const loadPerson = (id) => load("open", { person: id });

// `loss` says what a failed save has lost. The labeller must then look again before deciding.
function show(person, loss = null) {
  const same = person && person.id === state.person?.id;
  const hadLoss = state.loss;
  Object.assign(state, { person, loss, adding: null, nearby: null, overlay: true });
  if (hadLoss) complain(null);
  history.replaceState(null, "", person ? `#${person.id}` : "#");
  if (person) adopt(person.shown.joints);
  if (!same) Object.assign(state, { selected: [], keySelection: null });
  if (person && !same) fit(false);
  if (person && (loss || !same)) {
    state.shownAt = performance.now();
    inBackground(() => new Promise((resolve) => setTimeout(resolve, GLANCE_MILLISECONDS)));
  }
  inBackground(list.followCurrent);
}

// Waits for the save. If it failed, puts on the screen what is really stored, and throws.
async function ensureSaved() {
  if (!(await hasFailed())) return;
  const { person } = state;
  const status = person.label.status;
  const error = rollBack();
  const lost = { edited: "the edit", accepted: "the acceptance", rejected: "the rejection" }[status];
  const loss = `Not saved: ${lost} of person ${person.id} (${error.message})`;
  show(error instanceof Conflict ? await loadPerson(person.id).catch(() => person) : person, loss);
  throw new Error(loss);
}

// Runs a step during which the person on the screen can't be edited.
async function whileWaiting(step) {
  state.waiting = true;
  try {
    return await step();
  } finally {
    state.waiting = false;
    draw();
  }
}

// Saves the edit that was just made, without holding up further input.
export function saveEdit() {
  if (record()) inBackground(watchSave);
}

async function watchSave() {
  const { id } = state.person;
  // A move that is already waiting for this save deals with its failure itself.
  if (!(await hasFailed())) await list.update(id);
  else if (!state.waiting) enqueue(() => whileWaiting(ensureSaved));
}

// Shows whomever `find` resolves to, once the current person is saved.
const move = (find, { remember = true } = {}) =>
  whileWaiting(async () => {
    await ensureSaved();
    const left = state.person?.id;
    show(await find());
    if (left) inBackground(() => list.update(left));
    if (remember && left && left !== state.person?.id) past.visited.push(left);
  });

export const open = (id) => move(() => loadPerson(id));

// After a decision, the list of all people leads to the next who needs one, not to the next row.
export const next = (decided = false) =>
  move(async () => load("next", { skipped: past.skipped, ...(await list.following(decided)) }));

export function decide(status, reason = "") {
  record(status, reason);
  return next(true);
}

export function skip() {
  const id = state.person?.id;
  if (id) past.skipped = [...past.skipped.filter((other) => other !== id), id];
  return next();
}

export async function back() {
  if (!past.visited.length) return;
  await move(() => loadPerson(past.visited.at(-1)), { remember: false });
  past.visited.pop();
}

// If another labeller has already added this person, the server opens that one instead.
export async function add(neck, hips) {
  state.adding = null;
  await move(() => load("add", { person: state.person.id, neck, hips }));
  const { holder, label, others } = state.person;
  if (!holder && !label && !others.length) saveEdit();
  inBackground(list.fill);
}

// What two labels must share to be the same. The server may list their joints in any order.
const gist = (label) => JSON.stringify(label && [label.status, label.reason, byJoint((name) => label.joints[name])]);

// Undo and redo. A change is replayed only if the person is still as that change left them.
export async function replay(from, to) {
  let refusal = null;
  await move(async () => {
    const change = past[from].at(-1);
    if (!change) return state.person;
    const [expected, wanted] = from === "undo" ? [change.after, change.before] : [change.before, change.after];
    const { person } = await ask("open", { person: change.id });
    try {
      if (gist(person.label) !== gist(expected)) throw new Conflict("they were changed elsewhere, and this is how they are now");
      await ask("save", { person: person.id, label: wanted, revision: person.revision });
      past[to].push(past[from].pop());
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      if (!person.holder) past[from] = past[from].filter(({ id }) => id !== change.id);
      refusal = `No ${from} for person ${change.id}: ${error.message}`;
    }
    const gone = !refusal && person.added && !wanted && !person.others.length;
    return loadPerson((gone && person.neighbours[0]?.id) || person.id);
  });
  if (refusal) throw new Error(refusal);
}
