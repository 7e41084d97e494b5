// Talking to the server. Requests go one at a time, in the order in which they were made.

export const setup = await (await fetch("setup")).json();

export class Refusal extends Error {}

// A cookie is shared by all ports, so the name outlasts a restart of the server.
const COOKIE = "flicker-labeller";
const remembered = document.cookie.split("; ").find((pair) => pair.startsWith(`${COOKIE}=`));

export const session = {
  labeller: setup.labeller ?? (remembered && decodeURIComponent(remembered.split("=")[1])),
  progress: null,
  unsaved: 0,
};

export function rememberName(name) {
  const year = 365 * 24 * 3600;
  document.cookie = `${COOKIE}=${encodeURIComponent(name)}; path=/; max-age=${year}; samesite=strict`;
}

export async function request(route, options) {
  const response = await fetch(route, options).catch(() => {
    throw new Error("flicker dataset review is no longer running");
  });
  if (response.ok) return response;
  const message = await response.text();
  throw response.status === 409 ? new Refusal(message) : new Error(message);
}

let queue = Promise.resolve();

function inTurn(step) {
  const answer = queue.then(step);
  queue = answer.catch(() => {});
  return answer;
}

async function post(route, fields) {
  const body = JSON.stringify({ labeller: session.labeller, ...fields });
  const headers = { "Content-Type": "application/json" };
  const answer = await (await request(route, { method: "POST", headers, body })).json();
  session.progress = answer.progress;
  return answer;
}

export const ask = (route, fields) => inTurn(() => post(route, fields));

// The revision is read when the request's turn comes, after the saves before it.
export function save(person, label) {
  session.unsaved++;
  return inTurn(async () => {
    person.revision = (await post("save", { person: person.id, label, revision: person.revision })).revision;
    person.saved = label;
  }).finally(() => session.unsaved--);
}
