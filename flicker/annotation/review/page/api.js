// The labeller, in whose name every request is made.

import * as server from "./connection.js";

export const { setup } = server;

// A cookie is shared by all ports, so the name outlasts a restart of the server.
const COOKIE = "flicker-labeller";
const remembered = document.cookie.split("; ").find((pair) => pair.startsWith(`${COOKIE}=`));

export const session = {
  labeller: setup.labeller ?? (remembered && decodeURIComponent(remembered.split("=")[1])),
  progress: null,
};

export function rememberName(name) {
  const year = 365 * 24 * 3600;
  document.cookie = `${COOKIE}=${encodeURIComponent(name)}; path=/; max-age=${year}; samesite=strict`;
}

export const post = (route, fields, options) => server.post(route, { labeller: session.labeller, ...fields }, options);

export async function ask(route, fields) {
  const answer = await server.ask(route, { labeller: session.labeller, ...fields });
  session.progress = answer.progress;
  return answer;
}
