// The page's start: the keyboard, the buttons and the forms.

import { actions, load, nameCard, nameSelected } from "./actions.js";
import { connection } from "./connection.js";
import { draw } from "./panel.js";
import { $, CARDS_AT_ONCE, complain, state } from "./state.js";

function act(button, event) {
  if (!state.view || button.disabled) return;
  if (!button.matches(".tile")) complain(null);
  actions[button.dataset.action](button, event);
  draw();
}

addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (!button) return;
  if (event.detail) button.blur(); // after a click, Enter and Space don't repeat it
  act(button, event);
});

addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey;
  let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (command && event.shiftKey && key === "z") key = "y";
  if ($("splitting").open || event.altKey || event.repeat || (command && !["z", "y"].includes(key))) return;
  if (event.target.matches("input")) {
    if (key === "Escape") forget(event.target);
    return;
  }
  const button = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (button || key === "n") event.preventDefault();
  if (button) act(button, event);
  else if (key === "n") $("name").focus();
});

// Text that is typed but not entered is marked, so that nobody takes it for a saved name.
addEventListener("input", ({ target }) => {
  target.typed = true;
  target.classList.add("typed");
  draw();
});

function forget(input) {
  Object.assign(input, { typed: false, value: "", className: "" });
  document.activeElement.blur();
  draw();
}

addEventListener("submit", (event) => {
  const input = event.target.querySelector("input");
  if (!input) return;
  event.preventDefault();
  complain(null);
  const card = input.closest(".card")?.shows;
  if (card) nameCard(card, input.value, event);
  else nameSelected(input.value);
  forget(input);
});

const nearTheEnd = new IntersectionObserver(
  (entries) => {
    if (!entries.at(-1).isIntersecting || state.limit >= state.cards.length) return;
    state.limit += CARDS_AT_ONCE;
    draw();
    nearTheEnd.unobserve($("end")); // observing anew reports it again if it is still in view
    nearTheEnd.observe($("end"));
  },
  { root: $("scroller"), rootMargin: "600px" },
);
nearTheEnd.observe($("end"));

// An answer that was held back is shown once the click or the typing is over.
addEventListener("pointerdown", () => (state.pointerIsDown = true));
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => {
    state.pointerIsDown = false;
    setTimeout(draw);
  });
}
addEventListener("focusout", () => setTimeout(draw));

$("bin").addEventListener("toggle", draw);
connection.onTrouble = draw;
load();
