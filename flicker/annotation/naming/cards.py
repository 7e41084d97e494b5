"""The people as the page shows them.

A card holds a person's named tracks, or those without a name. So a named person may have a second
card, with the tracks for which the name is only suggested.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from flicker.annotation.naming.films import Film, TrackId
from flicker.cast.summary import Person, PersonTrack
from flicker.poses import box_height
from flicker.skeleton import FACE
from flicker.video.selection import format_time

_DOUBTFUL_BELOW = 0.5
#: A portrait gains nothing from a torso that is taller than this share of the frame.
_LARGE_ENOUGH = 0.5
_TOGETHER, _UNLIKE = "on screen twice", "unlike the others"


def cards_of(people: Sequence[Person], films: Sequence[Film]) -> list[dict[str, Any]]:
    """The cards: those with doubtful tracks, the others that need a name, and then the rest."""
    places = {str(film.path): place for place, film in enumerate(films)}
    cards = []
    for person in people:
        twice = set(_seen_together(person.tracks))
        doubts = {track: _TOGETHER if track in twice else _doubt(track) for track in person.tracks}
        for is_named in (False, True):
            tracks = [track for track in person.tracks if bool(track.name) == is_named]
            tracks.sort(key=lambda track: (track not in twice, not doubts[track], track.fit or 0))
            ids = {track: TrackId(places[track.results], track.track) for track in tracks}
            if tracks:
                clearest = max(tracks, key=lambda t: (not doubts[t], _clarity(films, ids[t])))
                cards.append(
                    {
                        "person": person.person,
                        "name": person.name,
                        "named": is_named,
                        "seconds": sum(track.screen_time for track in tracks),
                        "similar": person.similar,
                        "portrait": tile(films, ids[clearest])["picture"],
                        "tracks": [tile(films, ids[t]) | {"doubt": doubts[t]} for t in tracks],
                    }
                )
    return sorted(cards, key=lambda c: (not c["tracks"][0]["doubt"], c["named"], -c["seconds"]))


def tile(films: Sequence[Film], track: TrackId) -> dict[str, Any]:
    """What the page shows of a track. The address of its picture changes when its frames do."""
    film = films[track.film]
    first, *_, last = film.stills[track.track]
    return {
        "id": str(track),
        "film": track.film,
        "track": track.track,
        "frames": [first.frame, last.frame],
        "when": f"{format_time(first.time)} to {format_time(last.time)}",
        "picture": f"track/{track}/{first.frame}/{last.frame}",
    }


def _clarity(films: Sequence[Film], track: TrackId) -> float:
    """How well the middle of a track shows the face: by the face's confidence, and by size."""
    _, middle, _ = films[track.film].stills[track.track]
    size = min(box_height(middle.poses.torso)[0] / middle.size[1], _LARGE_ENOUGH)
    return float(middle.poses.confidence[0, FACE].min() * size)


def _doubt(track: PersonTrack) -> str:
    is_unlike = not track.name and track.fit is not None and track.fit < _DOUBTFUL_BELOW
    return _UNLIKE if is_unlike else ""


def _seen_together(tracks: Sequence[PersonTrack]) -> Iterator[PersonTrack]:
    """The tracks that are on screen while another of them is."""
    last = None
    for track in sorted(tracks, key=lambda track: (track.results, track.start)):
        if last and last.results == track.results and track.start < last.end:
            yield from (last, track)
        if not last or last.results != track.results or track.end > last.end:
            last = track
