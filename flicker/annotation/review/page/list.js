// The list of people beside the picture, with its filters.

import { ask, setup } from "./api.js";
import { bones, shape } from "./stage.js";
import { $, state } from "./state.js";

const BATCH = 45;
let ids = [];
let loading = null;

function row({ id, state: merged, image, box: [x1, y1, x2, y2], joints }) {
  const button = Object.assign(document.createElement("button"), { id: `row-${id}`, title: image, className: merged });
  Object.assign(button.dataset, { action: "open", argument: id });
  const picture = Object.assign(new Image(), { loading: "lazy", alt: "", src: `thumbnail/${id}` });
  const skeleton = shape("svg", { viewBox: `${x1} ${y1} ${x2 - x1} ${y2 - y1}` }, ...bones(joints));
  button.append(picture, skeleton, `${id} ${merged}`);
  return button;
}

export async function fill() {
  if ($("list").hidden) return;
  const listed = (await ask("list", { show: $("show").value, film: $("film").value })).ids;
  const { rows } = await ask("rows", { people: listed.slice(0, BATCH) });
  ids = listed;
  $("listed").textContent = `${ids.length} listed`;
  $("rows").replaceChildren(...rows.map(row));
  $("rows").scrollTop = 0;
  mark();
}

// Rows stay where they are while a labeller works through them, even if they no longer fit the filter.
export async function update(id) {
  if ($("list").hidden || !$(`row-${id}`)) return;
  const { rows } = await ask("rows", { people: [id] });
  $(`row-${id}`)?.replaceWith(...rows.map(row));
  mark();
}

export function extend() {
  const { scrollTop, clientHeight, scrollHeight, childElementCount: count } = $("rows");
  if (loading || count >= ids.length || scrollTop + 2 * clientHeight < scrollHeight) return null;
  const listed = ids;
  loading = ask("rows", { people: ids.slice(count, count + BATCH) })
    .then(({ rows }) => listed === ids && $("rows").append(...rows.map(row)))
    .finally(() => (loading = null));
  return loading;
}

export function mark() {
  for (const button of $("rows").querySelectorAll(".on")) button.classList.remove("on");
  $(`row-${state.person?.id}`)?.classList.add("on");
}

// While the list is open and holds a person, the next one is the next in the list.
export function after(id) {
  const place = $("list").hidden ? -1 : ids.indexOf(id);
  return place < 0 ? undefined : ids[place + 1];
}

$("film").append(...setup.films.map((name) => new Option(name)));
