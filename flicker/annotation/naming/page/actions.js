// What the buttons and their keys do. Each notes at once which tracks are meant, as the screen shows
// them, and then waits its turn to be saved. So a regrouping in between can't change what is saved.

import { Conflict, ask } from "./connection.js";
import { TRACKS_AT_ONCE, draw } from "./panel.js";
import { enqueue } from "./queue.js";
import { chooseSplit } from "./splitting.js";
import { $, adopt, cardsWith, counted, idsOf, state } from "./state.js";

const unsaved = []; // the labels of the changes that wait in the queue

addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());

export const load = () => enqueue(async () => adopt(await ask("view", {}), { sorted: true }));

function save(route, label, fields = {}) {
  unsaved.push(label);
  enqueue(async () => {
    state.saving = unsaved.join("; ");
    try {
      adopt(await ask(route, { revision: state.view.revision, label, ...fields }));
      unsaved.shift();
    } catch (error) {
      const lost = unsaved.splice(0).join("; ");
      if (error instanceof Conflict) adopt(await ask("view", {}));
      throw new Error(`Not saved: ${lost}. ${error.message}`);
    } finally {
      state.saving = null;
    }
  });
}

// The selected tracks. The selection is cleared, so that the next click starts another.
function takeSelected() {
  const tracks = [...state.selected];
  state.selected.clear();
  return tracks;
}

export function name(tracks, text) {
  const what = counted(tracks.length, "track");
  if (tracks.length) save("name", text.trim() ? `name ${what} ${text.trim()}` : `remove the name of ${what}`, { tracks, name: text });
}

export const nameSelected = (text) => name(takeSelected(), text);

const merge = (cards) => save("merge", `merge ${cards.length} groups`, { tracks: cards.flatMap(idsOf) });
const cardOf = (element) => element.closest(".card").shows;
let lastClicked = null;

// Each takes the button that was pressed, and the event.
export const actions = {
  select(tile, event) {
    const tiles = [...$("cards").querySelectorAll(".tile")];
    const ends = [tiles.indexOf(lastClicked), tiles.indexOf(tile)].sort((a, b) => a - b);
    if (event.shiftKey && ends[0] >= 0) for (const each of tiles.slice(ends[0], ends[1] + 1)) state.selected.add(each.shows.id);
    else if (!state.selected.delete(tile.shows.id)) state.selected.add(tile.shows.id);
    lastClicked = tile;
  },
  selectCard(button) {
    const ids = idsOf(cardOf(button));
    const verb = ids.every((id) => state.selected.has(id)) ? "delete" : "add";
    for (const id of ids) state.selected[verb](id);
  },
  clear: takeSelected,
  more(button) {
    const { key } = cardOf(button);
    state.unfolded.set(key, 4 * (state.unfolded.get(key) ?? TRACKS_AT_ONCE));
  },
  assign({ shows: card }) {
    if (state.selected.size) return nameSelected(card.name);
    const place = state.cards.indexOf(card);
    state.limit = Math.max(state.limit, place + 1);
    draw();
    $("cards").children[place].scrollIntoView();
  },
  sameAs: (chip) => merge([cardOf(chip), chip.shows]),
  merge: () => merge(cardsWith(new Set(takeSelected()))),
  moveOut() {
    const chosen = new Set(takeSelected());
    const people = cardsWith(chosen).map((card) => {
      const own = state.cards.find((other) => other.person === card.person && other.named) ?? card;
      return { tracks: idsOf(card).filter((id) => chosen.has(id)), rest: idsOf(own).filter((id) => !chosen.has(id)) };
    });
    save("move-out", `move ${counted(chosen.size, "track")} out`, { people });
  },
  drop: () => save("drop", `drop ${counted(state.selected.size, "track")}`, { tracks: takeSelected() }),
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
    enqueue(() => $("scroller").scrollTo(0, 0));
  },
};
