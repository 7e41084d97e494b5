// What the page shows now: the server's last answer, in an order that stays put while the user works.

export const $ = (id) => document.getElementById(id);

export const state = {
  view: null, // the server's last answer
  cards: [], // its cards, each with a `key` that outlasts regrouping
  cast: [], // the names, in the order of their number keys
  selected: new Set(), // tracks' ids
  unfolded: new Map(), // how many tracks a card shows, by its key, once the user has asked for more
  limit: 0, // how many cards are shown; more follow as the page is scrolled
  saving: null, // what is being saved
};

export const CARDS_AT_ONCE = 40;
export const idsOf = (card) => card.tracks.map((track) => track.id);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const cardsWith = (ids) => state.cards.filter((card) => card.tracks.some((track) => ids.has(track.id)));

let lastKey = 0;

// Takes an answer. A card keeps the place of the one that most of its tracks were in, and a track its
// place in the card, because the next click is aimed at the page as it was. New cards go after that one.
export function adopt(view, { sorted = false } = {}) {
  const before = new Map();
  if (!sorted) state.cards.forEach((card, place) => card.tracks.forEach(({ id }, n) => before.set(id, { place, n })));
  const claims = view.cards.map((card) => {
    const votes = new Map();
    for (const { id } of card.tracks) if (before.has(id)) votes.set(before.get(id).place, (votes.get(before.get(id).place) ?? 0) + 1);
    const [place, count] = [...votes].sort((a, b) => b[1] - a[1] || a[0] - b[0])[0] ?? [state.cards.length, 0];
    return { card, place, count };
  });
  const taken = new Set();
  state.cards = claims
    .sort((a, b) => a.place - b.place || b.count - a.count)
    .map(({ card, place, count }) => {
      const key = count && !taken.has(place) ? state.cards[place].key : ++lastKey;
      taken.add(place);
      const rank = ({ id }) => (before.get(id)?.place === place ? before.get(id).n : -1);
      return { ...card, key, tracks: card.tracks.toSorted((a, b) => rank(a) - rank(b)) };
    });
  const names = new Set(view.cards.toSorted((a, b) => b.seconds - a.seconds).filter((card) => card.named).map((card) => card.name));
  const present = new Set(view.cards.flatMap(idsOf));
  state.cast = [...new Set([...state.cast.filter((name) => names.has(name)), ...names])];
  state.selected = new Set([...state.selected].filter((id) => present.has(id)));
  state.view = view;
  if (sorted) state.limit = CARDS_AT_ONCE;
}

export function complain(message) {
  $("error").textContent = message ?? "";
  $("error").hidden = !message;
}
