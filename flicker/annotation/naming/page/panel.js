// Drawing the whole page from its state. Elements are kept by their keys, so that a late answer takes
// away neither the button under the pointer nor the text that is being typed.

import { arrangeIfAtRest } from "./arranging.js";
import { connection, setup } from "./connection.js";
import { setPicture } from "./pictures.js";
import { $, cardsWith, counted, state } from "./state.js";

// A card shows its first tracks until the user asks for more. A named one needs less attention.
const FIRST_TRACKS = { named: 4, unnamed: 36 };
export const shownCount = (card) => state.unfolded.get(card.key) ?? FIRST_TRACKS[card.named ? "named" : "unnamed"];

// Makes a box hold one copy of a template for each item, in order. Each remembers its item as `shows`.
function fill(box, template, items, keyOf, drawOne) {
  const kept = new Map([...box.children].map((child) => [child.key, child]));
  const keys = new Set(items.map(keyOf));
  for (const [key, child] of kept) if (!keys.has(key)) child.remove();
  items.forEach((item, n) => {
    const child = kept.get(keyOf(item)) ?? $(template).content.firstElementChild.cloneNode(true);
    if (box.children[n] !== child) box.insertBefore(child, box.children[n] ?? null);
    drawOne(Object.assign(child, { key: keyOf(item), shows: item }), item, n);
  });
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function draw() {
  $("offline").hidden = !connection.trouble;
  const waiting = state.isGrouping ? "It is grouping the tracks, which takes a while on a large shelf." : "Nothing can be saved until it answers.";
  write($("offline"), `${connection.trouble}. ${state.unsaved.length ? `Not saved yet: ${state.unsaved.join("; ")}.` : waiting}`);
  write($("status"), state.unsaved.length ? "saving" : state.isGrouping ? "grouping" : "");
  if (!state.view) return;
  arrangeIfAtRest();
  const { cards, view } = state;
  const people = new Map(cards.toSorted((a, b) => a.named - b.named).map((card) => [card.person, card]));
  fill($("cards"), "card", cards.slice(0, state.limit), (card) => card.key, (element, card) => drawCard(element, card, people));
  write($("end"), cards.length > state.limit ? counted(cards.length - state.limit, "more group") : cards.length ? "" : "Nobody was found.");
  $("bin").hidden = !view.dropped.length;
  write($("bin").firstElementChild, `${counted(view.dropped.length, "dropped track")}. Click one to bring it back.`);
  drawTiles($("bin").lastElementChild, $("bin").open ? view.dropped : [], "restore");
  drawSidebar();
}

function drawCard(element, card, people) {
  const part = (selector) => element.querySelector(selector);
  const [isSuggested, count] = [Boolean(card.name) && !card.named, card.tracks.length];
  element.className = `card ${card.named ? "named" : isSuggested ? "suggested" : ""} ${count <= 2 ? "small" : ""}`;
  const input = part("input");
  if (!input.typed) input.value = (state.unsaved.length || state.isGrouping ? card.entered : null) ?? card.name ?? "";
  write(part("form button"), card.named ? "Rename" : isSuggested && !input.typed ? "Confirm" : "Name");
  write(part(".about"), `${isSuggested ? "suggested for " : ""}${counted(count, "track")}, ${card.seconds.toFixed(1)} s`);
  const others = card.named ? [] : isSuggested ? [card.person] : card.similar;
  const similar = others.map((person) => people.get(person));
  fill(part(".similar"), "chip", similar, (other) => other.key, (chip, other) => {
    drawChip(chip, other, `${other.name ?? "Same"}?`, "sameAs");
    chip.title = `Merge with ${other.name ?? "this person"}`;
  });
  const shown = shownCount(card);
  drawTiles(part(".tiles"), card.tracks.slice(0, shown), "select");
  part(".more").hidden = count <= shown;
  write(part(".more"), `Show the other ${count - shown}`);
}

function drawTiles(box, tracks, action) {
  fill(box, "tile", tracks, (track) => track.id, (tile, track) => {
    const [image, doubt, where] = tile.children;
    tile.dataset.action = action;
    tile.dataset.track = track.id;
    tile.ariaPressed = state.selected.has(track.id);
    tile.disabled = state.leaving.has(track.id);
    setPicture(image, track.picture);
    write(doubt, track.doubt || (track.isNew ? "new in this group" : ""));
    write(where, (tile.title = `${track.when}, track ${track.track} of ${setup.films[track.film]}`));
  });
}

function drawChip(chip, card, text, action) {
  chip.dataset.action = action;
  for (const image of chip.querySelectorAll("img")) setPicture(image, card.portrait);
  write(chip.querySelector("span"), text);
}

function drawSidebar() {
  const { cards, selected, view } = state;
  const seconds = (some) => some.reduce((sum, card) => sum + card.seconds, 0);
  const named = new Map(cards.filter((card) => card.named).map((card) => [card.name, card]));
  const share = seconds([...named.values()]) / (seconds(cards) || 1);
  $("progress").value = share;
  write($("counts"), `${Math.floor(100 * share)}% of the screen time is named. ${counted(cards.length - named.size, "group")} to go.`);
  write($("selected"), selected.size ? `${counted(selected.size, "track")} selected` : "Click tracks to select them, with Shift for a range.");
  const has = { some: selected.size, one: selected.size === 1, cards: cardsWith(selected).length > 1 };
  for (const button of document.querySelectorAll("[data-needs]")) button.disabled = !has[button.dataset.needs];
  $("name").disabled = !selected.size;
  fill($("cast"), "chip", state.cast.map((name) => named.get(name)), (card) => card.name, (chip, card, n) => {
    drawChip(chip, card, card.name, "assign");
    write(chip.children[1], (chip.dataset.key = n < 9 ? `${n + 1}` : ""));
    chip.title = selected.size ? `The selected tracks are ${card.name}` : `Go to ${card.name}`;
  });
  if ([...$("names").children].map((option) => option.value).join("\n") !== state.cast.join("\n")) {
    $("names").replaceChildren(...state.cast.map((name) => new Option("", name)));
  }
  for (const [id, verb] of [["undo", "Undo"], ["redo", "Redo"]]) {
    write($(id).lastChild, ($(id).title = view[id] ? `${verb}: ${view[id]}` : `Nothing to ${id}`));
  }
}
