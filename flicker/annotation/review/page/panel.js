// Drawing the whole page from its state: the picture, the panel beside it and the messages on it.

import { session, setup } from "./api.js";
import { connection } from "./connection.js";
import { hasUnsaved } from "./saving.js";
import { colourOf, spoken } from "./shapes.js";
import { drawStage } from "./stage.js";
import { $, acceptedByOthers, selectedJoint, shownJoints, state } from "./state.js";

export function draw() {
  const { person } = state;
  drawStage();
  drawOthers();
  drawProgress();
  $("title").textContent = person ? `Person ${person.id}` : "flicker review";
  $("who").textContent = session.labeller ?? "";
  $("image").textContent = person?.image ?? "";
  $("status").textContent = $("status").title = person ? status(person) : "";
  $("hint").textContent = person ? hint(person) : "";
  $("disputed").textContent = person?.disputed.length ? `disputed: ${person.disputed.map(spoken).join(", ")}` : "";
  $("offline").hidden = !connection.trouble;
  $("offline").textContent = `${connection.trouble}. ${hasUnsaved() ? `Person ${person.id} is not saved yet.` : "Nothing can be saved until it answers."}`;
  const on = { overlay: state.overlay, names: state.names, add: state.adding, selectAll: state.selected.length > 1 };
  for (const [action, value] of Object.entries(on)) {
    document.querySelector(`[data-action=${action}]`).classList.toggle("on", Boolean(value));
  }
}

function status({ shown, showsOwn, others, label, state: merged }) {
  if (showsOwn) return `${shown.status} ${shown.reason}`.trim();
  if (!others.length) return "model-labelled";
  return label || merged === "disputed" ? merged : `${merged} by others`;
}

function hint({ damaged, holder }) {
  const { nearby } = state;
  const name = selectedJoint();
  if (damaged) return "This image is damaged. Press N to move on.";
  if (state.adding) return "Drag from between the new person's shoulders to between their hips";
  if (nearby) return `frame ${nearby.offset > 0 ? "+" : ""}${nearby.offset}; ${nearby.loading ? "loading" : "any edit goes back"}`;
  if (holder) return `${holder} is working on this person. Press N to move on.`;
  if (state.selected.length > 1) return "all joints";
  return name ? spoken(name) + (state.hidden.has(name) ? ", hidden" : "") : "";
}

function drawProgress() {
  $("finished").hidden = Boolean(state.person || state.waiting || !session.progress);
  if (!session.progress) return;
  const { people, done, yours, damaged } = session.progress;
  Object.assign($("progress"), { max: people || 1, value: done });
  $("counts").textContent = setup.settle ? `${done} of ${people} disputes settled` : `${done} of ${people} done; ${yours} by ${session.labeller}`;
  const rest = damaged
    ? `${damaged} can't be shown: their images are damaged. Delete those, and repeat flicker dataset build.`
    : `${people - done} still need other labellers. Press N to look again.`;
  $("finished").textContent = done < people ? `Nobody else is there for you. ${rest}` : "Nobody is left. Run flicker dataset merge.";
}

// The groups of joints in which a label has left and right the other way round from the screen.
function swappedGroups(joints) {
  const shown = shownJoints();
  const apart = (a, b) => Math.hypot(joints[a][0] - shown[b][0], joints[a][1] - shown[b][1]);
  return Object.keys(setup.sideGroups).filter((group) => {
    const pairs = setup.mirrorPairs.filter((pair) => pair.every((name) => setup.sideGroups[group].includes(name) && joints[name] && shown[name]));
    return pairs.reduce((sum, [l, r]) => sum + apart(l, r) + apart(r, l) - apart(l, l) - apart(r, r), 0) < 0;
  });
}

function verdict({ labeller, status: decision, reason, joints }) {
  const said = `${labeller}: ${decision} ${reason}`.trim();
  if (decision !== "accepted") return said;
  const swapped = swappedGroups(joints).map(spoken).join(", ");
  if (swapped) return `${said}, with left and right swapped (${swapped})`;
  return state.person.disputed.includes("sides") ? `${said}, with the sides as shown` : said;
}

// The buttons are reused, because replacing one under the pointer would swallow a click.
function drawOthers() {
  const others = state.person?.others ?? [];
  const box = $("others");
  while (box.childElementCount > others.length) box.lastChild.remove();
  others.forEach((label, row) => {
    const n = acceptedByOthers().indexOf(label);
    const button = box.children[row] ?? box.appendChild(document.createElement("button"));
    Object.assign(button, { textContent: verdict(label), disabled: n < 0, className: n < 0 ? "" : colourOf(n) });
    Object.assign(button.dataset, { action: "take", argument: n });
  });
}
