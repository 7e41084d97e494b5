// The page's start: the labeller's name, the keyboard, the buttons and the forms.

import { act } from "./actions.js";
import { post, rememberName, session, setup } from "./api.js";
import { connection } from "./connection.js";
import * as list from "./list.js";
import { next, open } from "./moves.js";
import { draw } from "./panel.js";
import "./pointer.js";
import { enqueue, inBackground } from "./queue.js";
import { $, complain, state } from "./state.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LARGE_STEP = 10;
const REPEATING = ["brighten", "step"];
const buttons = [...document.querySelectorAll("nav button")];

addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  button?.blur();
  if (button) act(event, button.dataset.action, button.dataset.argument);
});

addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey;
  let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (command && event.shiftKey && key === "z") key = "y";
  if ($("welcome").open || event.altKey || (command && !["z", "y"].includes(key))) return;
  if (event.target.matches("input, select")) {
    if (key === "Escape" || (key === "Enter" && event.target.matches("select"))) event.target.blur();
    return;
  }
  if (key === "Escape") return act(event, "cancel");
  const button = buttons.find((each) => each.dataset.keys.split(" ").includes(key));
  if ((!button && !ARROWS[key]) || (key === "Enter" && event.target.matches("button"))) return;
  event.preventDefault();
  if (ARROWS[key]) act(event, "nudge", ARROWS[key].map((step) => step * (event.shiftKey ? LARGE_STEP : 1)));
  else if (!event.repeat || REPEATING.includes(button.dataset.action)) act(event, button.dataset.action, button.dataset.argument);
});

// A filter keeps the keyboard while it is being typed in, and gives it back after a click.
for (const filter of [$("show"), $("film")]) {
  let typing = false;
  filter.addEventListener("keydown", () => (typing = true));
  for (const type of ["pointerdown", "blur"]) filter.addEventListener(type, () => (typing = false));
  filter.addEventListener("change", () => {
    if (!typing) filter.blur();
    inBackground(list.fill);
  });
}

$("number").addEventListener("blur", () => ($("goto").hidden = true));
$("goto").addEventListener("submit", (event) => {
  event.preventDefault();
  $("number").blur();
  if ($("number").value) act(event, "open", $("number").value);
});

$("rows").addEventListener("scroll", () => inBackground(list.extend));
new ResizeObserver(draw).observe($("stage"));
connection.onTrouble = draw;

// Opens the person whom the address names, or else the first of the queue.
function openAddressed() {
  const id = Number(location.hash.slice(1));
  enqueue(async () => {
    if (id) await open(id).catch((error) => complain(error.message));
    if (!state.person) await next();
  });
}

addEventListener("hashchange", openAddressed);
addEventListener("pagehide", () => {
  if (session.labeller) post("leave", { person: state.person?.id }, { keepalive: true }).catch(() => {});
});

$("who").disabled = Boolean(setup.labeller);
$("who").addEventListener("click", () => $("welcome").showModal());
$("welcome").addEventListener("close", () => session.labeller || $("welcome").showModal());
$("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  rememberName($("name").value.trim());
  if (session.labeller) history.replaceState(null, "", "#");
  location.reload();
});

if (session.labeller) openAddressed();
else $("welcome").showModal();
