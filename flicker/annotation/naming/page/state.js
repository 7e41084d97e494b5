// What the page shows now: the server's last answer, and what the user has done since.

export const $ = (id) => document.getElementById(id);

export const state = {
  view: null, // the server's last answer
  revision: null, // of the files, as the page last saw them
  isGrouping: false, // whether the next answer is on its way
  needsSorting: false,
  isArranged: true, // whether `cards` shows that answer
  cards: [], // each has a `key` that outlasts regrouping, and each track the time `since` it came to the card
  cast: [], // the names, in the order of their number keys
  selected: new Set(), // tracks' ids
  leaving: new Set(), // those that the user has just sent elsewhere
  unsaved: [], // the labels of the changes that wait in the queue
  unfolded: new Map(), // how many tracks a card shows, by its key, once the user has asked for more
  limit: 0, // how many cards are shown; more follow as the page is scrolled
  lastPlace: 0, // the place of the card that the user last worked on
  pointerIsDown: false,
};

export const CARDS_AT_ONCE = 40;
export const idsOf = (card) => card.tracks.map((track) => track.id).filter((id) => !state.leaving.has(id));
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const cardsWith = (ids) => state.cards.filter((card) => card.tracks.some((track) => ids.has(track.id)));

export function complain(message) {
  $("error").textContent = message ?? "";
  $("error").hidden = !message;
}
