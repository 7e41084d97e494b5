// Talking to the server. Requests go one at a time, in the order in which they were made.

export const setup = await (await fetch("setup")).json();

// The server refused a label because of another labeller's or another tab's work.
export class Conflict extends Error {}

// After this long without an answer, the labeller is told that the page is waiting.
const PATIENCE_MILLISECONDS = 2000;

// A cookie is shared by all ports, so the name outlasts a restart of the server.
const COOKIE = "flicker-labeller";
const remembered = document.cookie.split("; ").find((pair) => pair.startsWith(`${COOKIE}=`));

export const session = {
  labeller: setup.labeller ?? (remembered && decodeURIComponent(remembered.split("=")[1])),
  progress: null,
  trouble: null, // why the server is not answering; only an answer clears it
  onTrouble: () => {},
};

export function rememberName(name) {
  const year = 365 * 24 * 3600;
  document.cookie = `${COOKIE}=${encodeURIComponent(name)}; path=/; max-age=${year}; samesite=strict`;
}

export async function request(route, options) {
  const response = await fetch(route, options).catch(() => null);
  if (response?.ok) return response;
  const message = response ? await response.text() : "flicker dataset review is no longer running";
  const error = response?.status === 409 ? new Conflict(message) : new Error(message);
  throw Object.assign(error, { offline: !response || response.status === 403 });
}

export function post(route, fields, options) {
  const body = JSON.stringify({ labeller: session.labeller, ...fields });
  return request(route, { method: "POST", headers: { "Content-Type": "application/json" }, body, ...options });
}

async function exchange(route, fields) {
  const timer = setTimeout(() => {
    session.trouble ??= "flicker dataset review is not answering";
    session.onTrouble();
  }, PATIENCE_MILLISECONDS);
  try {
    const answer = await (await post(route, fields)).json();
    Object.assign(session, { progress: answer.progress, trouble: null });
    return answer;
  } catch (error) {
    session.trouble = error.offline ? error.message : null;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

let previous = Promise.resolve();

export function ask(route, fields) {
  const answer = previous.then(() => exchange(route, fields));
  previous = answer.catch(() => {});
  return answer;
}
