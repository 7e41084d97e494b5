// Moving from person to person, and saving. The next person is fetched ahead and shown at once,
// while the save goes on behind.

import { Refusal, ask, save, session } from "./api.js";
import { past } from "./history.js";
import * as list from "./list.js";
import { draw, drawOthers, fit } from "./stage.js";
import { adopt, complain, shownJoints, state } from "./state.js";

// Input that comes sooner than this after a new person was painted was meant for the one before.
const GLANCE_MILLISECONDS = 350;

let upcoming = null; // a promise of the next person
let seenFrom = Infinity; // the time from which input counts
let turn = 0; // counts moves, so that an answer that a later move has overtaken is dropped
let pending = 0;

export const isSeen = (event) => event.timeStamp >= seenFrom;

// Runs a step and shows what goes wrong. `data-busy` tells programs when the page is at rest.
export async function attempt(step) {
  document.body.dataset.busy = ++pending;
  try {
    await step();
  } catch (error) {
    complain(error.message);
  }
  draw();
  document.body.dataset.busy = --pending;
}

async function load(route, fields) {
  const { person } = await ask(route, fields);
  if (!person) return null;
  person.saved = person.label;
  if (!person.damaged) {
    person.picture = Object.assign(new Image(), { src: `image/${person.id}` });
    await person.picture.decode().then(
      () => (person.address = person.picture.src),
      () => (person.damaged = true),
    );
  }
  return person;
}

const loadNext = (current) => load("next", { person: current, skipped: past.skipped });

export function prepareNext() {
  const current = state.person?.id;
  const listed = list.after(current);
  upcoming = current ? (listed ? load("open", { person: listed }) : loadNext(current)).catch(() => null) : null;
  attempt(() => upcoming);
}

function show(person) {
  const same = person && person.id === state.person?.id;
  Object.assign(state, { person, finished: !person, adding: null, nearby: null, overlay: true });
  history.replaceState(null, "", person ? `#${person.id}` : "#");
  adopt();
  if (!same) state.selected = [];
  if (person && !same) fit(false);
  drawOthers();
  draw();
  list.mark();
  prepareNext();
  return same;
}

async function move(find) {
  const mine = ++turn;
  const before = state.person;
  seenFrom = Infinity;
  let glance = 0;
  try {
    const person = await find();
    if (mine === turn && !show(person)) glance = GLANCE_MILLISECONDS;
  } finally {
    if (glance) await new Promise(requestAnimationFrame);
    if (mine === turn) seenFrom = glance ? performance.now() + glance : 0;
  }
  if (glance) attempt(() => new Promise((resolve) => setTimeout(resolve, glance)));
  return mine === turn && before && before.id !== state.person?.id ? before.id : null;
}

async function visit(find) {
  const left = await move(find);
  if (left) past.visited.push(left);
}

export const open = (id) => visit(() => (id ? load("open", { person: id }) : loadNext(null)));

// Whoever was fetched ahead is asked for again if it was nobody: that may have changed.
export const moveOn = () => visit(async () => (await upcoming) ?? loadNext(null));

export function skip() {
  const { id } = state.person;
  past.skipped = [...past.skipped.filter((other) => other !== id), id];
  return moveOn();
}

export async function back() {
  if (past.visited.length) await move(() => load("open", { person: past.visited.pop() }));
}

export async function add(neck, hips) {
  await visit(() => load("add", { person: state.person.id, neck, hips }));
  await write("edited");
  await list.fill();
}

// Saves what is shown. An edit changes neither an acceptance nor a rejection.
export async function write(status = state.person.label?.status ?? "edited", reason = undefined) {
  const { person } = state;
  const before = person.label;
  reason ??= status === "rejected" ? before.reason : "";
  const label = { status, reason, joints: shownJoints(), corrects: { ...before?.corrects, ...person.corrects } };
  const change = { id: person.id, before, after: label };
  person.label = label;
  past.undo.push(change);
  past.redo = [];
  try {
    await save(person, label);
  } catch (error) {
    past.undo = past.undo.filter((other) => other !== change);
    person.label = person.saved;
    await move(() => (error instanceof Refusal ? load("open", { person: person.id }) : person));
    throw new Error(`Not saved: ${error.message}`);
  }
  await list.update(person.id);
}

const gist = (label) => JSON.stringify(label && [label.status, label.reason, label.joints]);

// Undo and redo: puts back a change's one side, if the person is still as its other side left them.
export async function replay(from, to) {
  const change = past[from].at(-1);
  if (!change) return;
  const [expected, wanted] = from === "undo" ? [change.after, change.before] : [change.before, change.after];
  await visit(async () => {
    const person = await load("open", { person: change.id });
    if (gist(person.label) === gist(expected)) {
      await save(person, wanted);
      past[to].push(past[from].pop());
    } else {
      past[from] = past[from].filter(({ id }) => id !== change.id);
      complain(`Person ${change.id} was changed elsewhere; this is how they are now`);
    }
    const gone = person.added && !person.saved && !person.others.length;
    return load("open", { person: (gone && person.neighbours[0]?.id) || person.id });
  });
  await list.update(change.id);
}

addEventListener("beforeunload", (event) => session.unsaved && event.preventDefault());
