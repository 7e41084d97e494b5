// The input queue. Keys, clicks and drags run one at a time in the order in which they were made, so
// input that arrives while a step is waiting for the server is neither lost nor applied out of turn.

import { draw } from "./panel.js";
import { complain } from "./state.js";

const steps = [];
let running = false;
let pending = 0;

// Runs work beside the queue and reports its failure. `data-busy` tells programs when the page is at rest.
export async function inBackground(work) {
  document.body.dataset.busy = ++pending;
  try {
    await work();
  } catch (error) {
    complain(error.message);
  }
  draw();
  document.body.dataset.busy = --pending;
}

// A step runs at once if the queue is idle. If it returns a promise, later steps wait for that.
export function enqueue(step) {
  steps.push(step);
  if (!running) inBackground(run);
}

async function run() {
  running = true;
  try {
    while (steps.length) {
      const result = steps.shift()();
      draw();
      if (result instanceof Promise) await result;
    }
  } catch (error) {
    // Later input assumed that this step would succeed, so it could land on the wrong person.
    const discarded = steps.splice(0).length;
    throw new Error(error.message + (discarded ? ". Your input since then was not applied." : ""));
  } finally {
    running = false;
  }
}
