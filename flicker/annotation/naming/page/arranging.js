// Putting the server's answer on the screen, so that as little as possible moves under the user's hands.

import { CARDS_AT_ONCE, state } from "./state.js";

let lastKey = 0;

// An answer waits while a name is being typed, a button is held, or later changes are on their way.
export function arrangeIfAtRest() {
  const isBusy = state.unsaved.length || state.isGrouping || state.pointerIsDown || document.activeElement.closest(".card form");
  if (state.isArranged || isBusy) return;
  const { cards } = state.view;
  const names = new Set(cards.filter((card) => card.named).sort((a, b) => b.seconds - a.seconds).map((card) => card.name));
  const present = new Set(cards.flatMap((card) => card.tracks.map((track) => track.id)));
  Object.assign(state, {
    cards: state.needsSorting ? cards.map((card) => ({ ...card, key: ++lastKey })) : inPlace(cards),
    cast: [...new Set([...state.cast.filter((name) => names.has(name)), ...names])],
    selected: new Set([...state.selected].filter((id) => present.has(id))),
    leaving: new Set(),
    limit: state.needsSorting ? CARDS_AT_ONCE : state.limit,
    isArranged: true,
    needsSorting: false,
  });
}

// A card takes the place of the one that most of its tracks were in, and those keep their order.
// Tracks that are new to it come first, and so do the doubtful ones of a named card.
function inPlace(cards) {
  const before = new Map(state.cards.flatMap((card, place) => card.tracks.map((track, rank) => [track.id, { ...track, place, rank }])));
  const claims = cards.map((card) => {
    const votes = [...Map.groupBy(card.tracks.filter(({ id }) => before.has(id)), ({ id }) => before.get(id).place)];
    const [place, voters] = votes.sort((a, b) => b[1].length - a[1].length || a[0] - b[0])[0] ?? [state.lastPlace, []];
    return { card, place, count: voters.length };
  });
  claims.sort((a, b) => a.place - b.place || b.count - a.count);
  return claims.map(({ card, place, count }, n) => {
    const isHeir = count > 0 && claims[n - 1]?.place !== place;
    const tracks = card.tracks.map((track) => {
      const was = before.get(track.id);
      const { rank, since, isNew } = isHeir && was?.place === place ? was : { rank: -1, since: performance.now(), isNew: isHeir };
      return { ...track, since, isNew: isNew && !card.named, rank: card.named && track.doubt ? -2 : rank };
    });
    return { ...card, key: isHeir ? state.cards[place].key : ++lastKey, tracks: tracks.sort((a, b) => a.rank - b.rank) };
  });
}
