// Talking to the server. Requests go one at a time, in the order in which they were made.

export const setup = await (await fetch("setup")).json();

// The server refused a change because of another user's or another tab's work.
export class Conflict extends Error {}

// After this long without an answer, the user is told that the page is waiting.
const PATIENCE_MILLISECONDS = 2000;

export const connection = {
  trouble: null, // why the server is not answering; only an answer clears it
  onTrouble: () => {},
};

export async function request(route, options) {
  const response = await fetch(route, options).catch(() => null);
  if (response?.ok) return response;
  const message = response ? await response.text() : `${setup.command} is no longer running`;
  const error = response?.status === 409 ? new Conflict(message) : new Error(message);
  throw Object.assign(error, { offline: !response || response.status === 403 });
}

export function post(route, fields, options) {
  const body = JSON.stringify(fields);
  return request(route, { method: "POST", headers: { "Content-Type": "application/json" }, body, ...options });
}

async function exchange(route, fields) {
  const timer = setTimeout(() => {
    connection.trouble ??= `${setup.command} is not answering`;
    connection.onTrouble();
  }, PATIENCE_MILLISECONDS);
  try {
    const answer = await (await post(route, fields)).json();
    connection.trouble = null;
    return answer;
  } catch (error) {
    connection.trouble = error.offline ? error.message : null;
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
