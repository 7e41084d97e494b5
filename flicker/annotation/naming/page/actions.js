// What the buttons and their keys do. Each notes at once which tracks are meant, as the screen shows
// them, and then waits its turn to be saved. So a regrouping in between can't change what is saved.

import { ask } from "./connection.js";
import { draw, shownCount } from "./panel.js";
import { enqueue } from "./queue.js";
import { chooseSplit } from "./splitting.js";
import { $, cardsWith, complain, counted, idsOf, state } from "./state.js";

// A track that came to its card less than this long before a click can't have been meant by it.
const REACTION_MILLISECONDS = 400;
const MORE_TRACKS = 200;

addEventListener("beforeunload", (event) => state.unsaved.length && event.preventDefault());

async function regroup({ sorted = false } = {}) {
  state.isGrouping = true;
  draw();
  const view = await ask("view", {}).finally(() => (state.isGrouping = false));
  Object.assign(state, { view, revision: view.revision, isArranged: false, needsSorting: state.needsSorting || sorted });
}

// If a step fails, the queue discards the later ones, so the message names every change that is lost.
function inTurn(step) {
  enqueue(async () => {
    try {
      await step();
    } catch (error) {
      if (!error.offline) await regroup().catch(() => {});
      const lost = state.unsaved.splice(0).join("; ");
      state.leaving.clear();
      for (const card of state.cards) card.entered = null;
      throw lost ? new Error(`Not saved: ${lost}. ${error.message}`) : error;
    }
  });
}

export const load = () => inTurn(() => regroup({ sorted: true }));

function save(route, label, fields = {}) {
  state.unsaved.push(label);
  state.lastPlace = Math.max(state.cards.indexOf(cardsWith(new Set(fields.tracks))[0]), 0);
  inTurn(async () => {
    const { revision } = await ask(route, { revision: state.revision, label, ...fields });
    Object.assign(state, { revision, isArranged: true }); // an answer that was held back is out of date
    state.unsaved.shift();
    if (!state.unsaved.length) await regroup();
  });
}

// The selected tracks. The selection is cleared, so that the next click starts another.
function takeSelected({ leaving = false } = {}) {
  const tracks = [...state.selected];
  state.selected.clear();
  if (leaving) for (const id of tracks) state.leaving.add(id);
  return tracks;
}

// The tracks of a card that the user has had time to see. A named card's are known already.
function seenOf(card, event) {
  const isSeen = ({ since }) => card.named || !since || event.timeStamp - since > REACTION_MILLISECONDS;
  return idsOf({ tracks: card.tracks.filter(isSeen) });
}

function name(tracks, text) {
  const what = counted(tracks.length, "track");
  if (!tracks.length) complain("Not saved: that group had only just appeared. Look at it, and try again.");
  else save("name", text.trim() ? `name ${what} ${text.trim()}` : `remove the name of ${what}`, { tracks, name: text });
}

export function nameCard(card, text, event) {
  card.entered = text;
  name(seenOf(card, event), text);
}

export const nameSelected = (text) => name(takeSelected({ leaving: true }), text);

const merge = (cards, event) => save("merge", `merge ${cards.length} groups`, { tracks: cards.flatMap((card) => seenOf(card, event)) });
const cardOf = (element) => element.closest(".card").shows;
let lastClicked = null;

// Each takes the button that was pressed, and the event.
export const actions = {
  select(tile, event) {
    const tiles = [...$("cards").querySelectorAll(".tile")];
    const ends = [tiles.indexOf(lastClicked), tiles.indexOf(tile)].sort((a, b) => a - b);
    if (event.shiftKey && ends[0] >= 0) for (const each of tiles.slice(ends[0], ends[1] + 1)) each.disabled || state.selected.add(each.shows.id);
    else if (!state.selected.delete(tile.shows.id)) state.selected.add(tile.shows.id);
    lastClicked = tile;
  },
  selectCard(button) {
    const ids = idsOf(cardOf(button));
    const verb = ids.every((id) => state.selected.has(id)) ? "delete" : "add";
    for (const id of ids) state.selected[verb](id);
  },
  clear: () => takeSelected(),
  more(button) {
    state.unfolded.set(cardOf(button).key, shownCount(cardOf(button)) + MORE_TRACKS);
  },
  assign({ shows: card }) {
    if (state.selected.size) return nameSelected(card.name);
    const place = state.cards.indexOf(card);
    state.limit = Math.max(state.limit, place + 1);
    draw();
    $("cards").children[place].scrollIntoView();
  },
  sameAs: (chip, event) => merge([cardOf(chip), chip.shows], event),
  merge: (_, event) => merge(cardsWith(new Set(takeSelected())), event),
  moveOut() {
    const chosen = new Set(takeSelected({ leaving: true }));
    const people = cardsWith(chosen).map((card) => {
      const own = state.cards.find((other) => other.person === card.person && other.named) ?? card;
      return { tracks: card.tracks.map(({ id }) => id).filter((id) => chosen.has(id)), rest: idsOf(own) };
    });
    save("move-out", `move ${counted(chosen.size, "track")} out`, { people });
  },
  drop: () => save("drop", `drop ${counted(state.selected.size, "track")}`, { tracks: takeSelected({ leaving: true }) }),
  restore: ({ shows: track }) => save("restore", `bring back track ${track.track}`, { tracks: [track.id] }),
  split() {
    const [id] = takeSelected();
    const track = state.cards.flatMap((card) => card.tracks).find((each) => each.id === id);
    chooseSplit(track, (seconds) => save("split", `split track ${track.track}`, { tracks: [id], seconds }));
  },
  undo: () => save("undo", "undo"),
  redo: () => save("redo", "redo"),
  sort() {
    load();
    $("scroller").scrollTo(0, 0);
  },
};
