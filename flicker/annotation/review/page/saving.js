// Saving the person on the screen. Edits are sent in the background, but the page never leaves a
// person until the server has stored them, so a failure can only concern the person who is shown.

import { ask } from "./api.js";
import { past } from "./history.js";
import { shownJoints, state } from "./state.js";

let sending = null; // a promise, while a save is under way
let failure = null; // the error of a save that has not been dealt with yet
let unsaved = []; // the changes that the server has not confirmed

// Makes what is shown the labeller's label. By default, an edit keeps an acceptance or a rejection.
// Returns false if a save is already under way, which will send this label too.
export function record(status = state.person.shown.status, reason = state.person.shown.reason) {
  const { person } = state;
  const corrects = { ...person.label?.corrects, ...person.corrects };
  const label = { status, reason, joints: shownJoints(), corrects };
  const change = { id: person.id, before: person.label, after: label, view: { shown: person.shown, showsOwn: person.showsOwn } };
  Object.assign(person, { label, shown: label, showsOwn: true });
  unsaved.push(change);
  if (sending) return false;
  if (!failure) sending = send(person);
  return true;
}

// Sends the newest label until none is newer, so that a held arrow key builds up no backlog.
async function send(person) {
  try {
    do {
      const changes = [...unsaved];
      const { label, revision } = person;
      label.time = person.revision = (await ask("save", { person: person.id, label, revision })).revision;
      past.undo.push(...changes.map(({ id, before, after }) => ({ id, before, after })));
      past.redo = [];
      unsaved = unsaved.slice(changes.length);
    } while (unsaved.length);
  } catch (error) {
    failure = error;
  }
  sending = null;
}

// Resolves when no save is under way, to whether one has failed.
export async function hasFailed() {
  while (sending) await sending;
  return Boolean(failure);
}

// Takes back the changes that a failed save left unsaved, and returns its error.
export function rollBack() {
  const [error, [{ before, view }]] = [failure, unsaved];
  Object.assign(state.person, { label: before }, view);
  [failure, unsaved] = [null, []];
  return error;
}

export const hasUnsaved = () => unsaved.length > 0;

addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
