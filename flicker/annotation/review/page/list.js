// The list of people beside the picture, with its filters.

import { ask, setup } from "./api.js";
import { bones, shape } from "./shapes.js";
import { $, state } from "./state.js";

const BATCH = 45; // rows that are fetched at a time
const LOOKAHEAD = 20000; // ids that the server is offered to choose the next person from
let listing = { ids: [], show: "all" };
let previous = Promise.resolve();

// Changes to the rows run one after another, so that none works on an outdated listing.
function inTurn(change) {
  const done = previous.then(() => $("list").hidden || change());
  previous = done.catch(() => {});
  return done;
}

function contentOf({ id, state: merged, box: [x1, y1, x2, y2], joints }) {
  const skeleton = shape("svg", { viewBox: `${x1} ${y1} ${x2 - x1} ${y2 - y1}` }, ...bones(joints));
  return [skeleton, `${id} ${merged}`];
}

function buttonOf(row) {
  const button = Object.assign(document.createElement("button"), { id: `row-${row.id}`, title: row.image, className: row.state });
  Object.assign(button.dataset, { action: "open", argument: row.id });
  button.append(Object.assign(new Image(), { loading: "lazy", alt: "", src: `thumbnail/${row.id}` }), ...contentOf(row));
  return button;
}

async function appendRows(until) {
  const people = listing.ids.slice($("rows").childElementCount, until);
  if (people.length) $("rows").append(...(await ask("rows", { people })).rows.map(buttonOf));
}

function mark() {
  for (const button of $("rows").querySelectorAll(".on")) button.classList.remove("on");
  $(`row-${state.person?.id}`)?.classList.add("on");
}

async function scrollToCurrent() {
  await appendRows(listing.ids.indexOf(state.person?.id) + BATCH);
  mark();
  $(`row-${state.person?.id}`)?.scrollIntoView({ block: "nearest" });
}

export const followCurrent = () => inTurn(scrollToCurrent);

export const fill = () =>
  inTurn(async () => {
    const show = $("show").value;
    listing = { show, ids: (await ask("list", { show, film: $("film").value })).ids };
    $("listed").textContent = `${listing.ids.length} listed`;
    $("rows").replaceChildren();
    await scrollToCurrent();
  });

// Rows stay where they are while a labeller works through them, even if they no longer fit the filter.
export const update = (id) =>
  inTurn(async () => {
    const button = $(`row-${id}`);
    if (!button) return;
    const [row] = (await ask("rows", { people: [id] })).rows;
    for (const child of [...button.childNodes].slice(1)) child.remove();
    button.append(...contentOf(row));
    button.className = row.state;
    mark();
  });

export const extend = () =>
  inTurn(async () => {
    const { scrollTop, clientHeight, scrollHeight, childElementCount } = $("rows");
    if (scrollTop + 2 * clientHeight >= scrollHeight) await appendRows(childElementCount + BATCH);
  });

// The ids after the current person while the list is open, and the filter that the next must pass.
export async function following(decided) {
  await previous;
  const start = $("list").hidden ? 0 : listing.ids.indexOf(state.person?.id) + 1;
  const undecidedOnly = listing.show === "open" || (listing.show === "all" && decided);
  return { listed: start ? listing.ids.slice(start, start + LOOKAHEAD) : [], show: undecidedOnly ? "waiting" : listing.show };
}

$("film").append(...setup.films.map((name) => new Option(name)));
