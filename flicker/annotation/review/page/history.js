// What a labeller can undo, redo and go back to. It is kept by the tab, so it outlasts a reload.

import { session } from "./api.js";

const LONGEST = 300;
const key = `${location.pathname} ${session.labeller}`;

export const past = JSON.parse(sessionStorage.getItem(key)) ?? { undo: [], redo: [], visited: [], skipped: [] };

addEventListener("pagehide", () => {
  const recent = Object.entries(past).map(([name, list]) => [name, list.slice(-LONGEST)]);
  sessionStorage.setItem(key, JSON.stringify(Object.fromEntries(recent)));
});
