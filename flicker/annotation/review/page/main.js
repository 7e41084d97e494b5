// The page's start: the labeller's name, the keyboard and the buttons.

import { act } from "./actions.js";
import { rememberName, session, setup } from "./api.js";
import { extend } from "./list.js";
import { isDragging } from "./pointer.js";
import { draw } from "./stage.js";
import { $, state } from "./state.js";
import { attempt, open } from "./work.js";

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
  if (key === "Escape") {
    document.activeElement.blur();
    return act(event, "cancel");
  }
  const typing = event.target.matches("input, select") || (key === "Enter" && event.target.matches("button"));
  if ($("welcome").open || typing || isDragging() || event.altKey || (command && !["z", "y"].includes(key))) return;
  const button = buttons.find((each) => each.dataset.keys.split(" ").includes(key));
  if (!button && !ARROWS[key]) return;
  event.preventDefault();
  if (ARROWS[key]) act(event, "nudge", ARROWS[key].map((step) => step * (event.shiftKey ? LARGE_STEP : 1)));
  else if (!event.repeat || REPEATING.includes(button.dataset.action)) act(event, button.dataset.action, button.dataset.argument);
});

for (const filter of [$("show"), $("film")]) {
  filter.addEventListener("change", (event) => {
    filter.blur();
    act(event, "filter");
  });
}

$("goto").addEventListener("submit", (event) => {
  event.preventDefault();
  $("number").blur();
  if ($("number").value) act(event, "open", $("number").value);
});

$("rows").addEventListener("scroll", () => attempt(extend));
new ResizeObserver(draw).observe($("stage"));

async function openNamed() {
  try {
    await open(Number(location.hash.slice(1)));
  } finally {
    if (!state.person && !state.finished) await open();
  }
}

addEventListener("hashchange", () => attempt(openNamed));

$("who").disabled = Boolean(setup.labeller);
$("who").addEventListener("click", () => $("welcome").showModal());
$("welcome").addEventListener("cancel", (event) => session.labeller || event.preventDefault());
$("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  rememberName($("name").value.trim());
  if (session.labeller) history.replaceState(null, "", "#");
  location.reload();
});

if (session.labeller) attempt(openNamed);
else $("welcome").showModal();
