"""Overlays: results drawn on their film, as a video or a contact sheet."""

from __future__ import annotations

import glob
import itertools
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from flicker.errors import FlickerError, UsageError, printable, reason
from flicker.files import protect_inputs, writing
from flicker.pictures import PICTURE_SUFFIXES, count_frames, save_drawing
from flicker.poses import MIN_CONFIDENCE
from flicker.rendering.drawing import contact_sheet, draw_label, draw_poses
from flicker.results import Results
from flicker.results.provenance import is_film_of
from flicker.sequences import find_sequences
from flicker.video.display import Margins
from flicker.video.frames import Frame
from flicker.video.reader import Film
from flicker.video.seeking import Playhead, frames_at
from flicker.video.selection import Selection, format_time
from flicker.video.writer import VIDEO_SUFFIXES, write_video

#: The default ending of an overlay's name. For a photograph, `.mp4` becomes `.png`.
OVERLAY = ".overlay.mp4"
_TILES, _TILE_SIDE = 24, 480


class Painter:
    """Draws the people of some tracks, or of all, on the frames of their film."""

    def __init__(
        self,
        results: Results,
        tracks: Sequence[int] | None = None,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> None:
        self.results, self._tracks, self._min_confidence = results, tracks, min_confidence
        self._names = results.track_names
        first = {name: track for track, name in sorted(self._names.items(), reverse=True)}
        self._colours = {track: first[name] for track, name in self._names.items()}

    def __call__(self, frame: Frame, side: int = 0) -> Image.Image:
        """Draw the latest processed frame's poses on a frame, shrunk to fit `side` if given."""
        frames = self.results.frames
        row = frames["index"].searchsorted(frame.index, "right") - 1
        image = as_processed(frame, (frames["width"][row], frames["height"][row]))
        poses = self.results.at(int(frames["index"][row]))
        if self._tracks is not None:
            poses = poses.select(np.isin(poses.track, self._tracks))
        if 0 < side < max(image.size):
            scale, image = side / max(image.size), ImageOps.contain(image, (side, side))
            joints = (poses.joints + 0.5) * scale - 0.5
            poses = replace(poses, joints=joints, torso=poses.torso * scale)
        tracks = poses.track.tolist()
        colours = np.array([self._colours.get(track, track) for track in tracks])
        labels = [self._names.get(track, str(track)) for track in tracks]
        return draw_poses(np.asarray(image), poses, colours, self._min_confidence, labels)


def as_processed(frame: Frame, size: tuple[int, int]) -> Image.Image:
    """A frame's picture, at the size that the results store for it.

    Results of earlier releases may have ignored the film's crop or a change of its aspect ratio.
    """
    uncropped = replace(frame, display=frame.display._replace(crop=Margins()))
    image = Image.fromarray((uncropped if uncropped.size == size else frame).picture())
    return image if image.size == size else image.resize(size)


def render(
    painter: Painter,
    output: Path,
    stretch: Selection | None = None,
    film: Path | None = None,
    *,
    overwrite: bool = False,
    progress: bool = False,
) -> Path:
    """Write an overlay video or a contact sheet, as the output's suffix says. Returns its path."""
    results, stretch = painter.results, stretch or Selection()
    film = film_of(results, film)
    if output.name.endswith(OVERLAY) and _is_photograph(film):
        output = output.with_suffix(".png")
    is_sheet = output.suffix.lower() in PICTURE_SUFFIXES
    if not is_sheet and output.suffix.lower() not in VIDEO_SUFFIXES:
        raise UsageError(f"{output}: name a video ({', '.join(VIDEO_SUFFIXES)}), .png or .jpg")
    protect_inputs(output, film, results.path)
    times = results.frames["time"]
    rows = range(*(bisect_left(times, True, key=k) for k in (stretch.has_begun, stretch.has_ended)))
    if not rows:
        raise FlickerError(f"{results.path}: has no frame in the chosen stretch")
    output.parent.mkdir(parents=True, exist_ok=True)
    with writing(output, overwrite=overwrite) as partial:
        if is_sheet:
            save_drawing(_sheet(painter, film, rows, progress), partial)
        else:
            _video(painter, film, rows, stretch, partial, progress)
    return output


def film_of(results: Results, given: Path | None = None) -> Path:
    """Find the film that results were made from, and verify that it is the same.

    Args:
        given: The film, or a folder to search for it. By default, `find_film` looks for it.
    """
    places = [given] if given else []
    if given and given.is_dir():
        places = [path for path in given.rglob("*") if path.name == results.film]
        if "fps" in results.attrs["settings"] and find_sequences(given):
            places.append(given)
    places = places or [find_film(results)]
    for film in places:
        if is_film_of(results, film):
            return film
    raise FlickerError(f"{places[0]}: is not the film that {results.path} was made from")


def find_film(results: Results) -> Path:
    """Look for the film at its recorded path, and then beside its results."""
    recorded = Path(results.attrs["source"])
    for path in (recorded, results.path.with_name(results.film)):
        if path.exists():
            return path
        # Results hold a replacement character for the bytes of a name that aren't UTF-8.
        for match in sorted(glob.glob(glob.escape(str(path)).replace("\ufffd", "*"))):
            if is_film_of(results, Path(match)):
                return Path(match)
    raise FlickerError(f"{recorded}: the film is no longer there; name it with --video")


def _is_photograph(film: Path) -> bool:
    return film.suffix.lower() in PICTURE_SUFFIXES and count_frames(film) == 1


def _counted(frames: Iterator[Frame], film: Path, total: int, progress: bool) -> Iterator[Frame]:
    hidden = None if progress else True  # None leaves it to whether stderr is a terminal
    yield from tqdm(frames, printable(film.name), total, False, unit="frame", disable=hidden)


def _sheet(painter: Painter, film: Path, rows: range, progress: bool) -> Image.Image:
    chosen = np.linspace(rows[0], rows[-1], min(len(rows), _TILES)).round().astype(int)
    frames = frames_at(film, *(painter.results.frames[n][chosen] for n in ("index", "time")))
    if len(chosen) == 1:
        return painter(next(frames))
    tiles = [
        (painter(frame, _TILE_SIDE), f"{frame.index}  {format_time(frame.time)}")
        for frame in _counted(frames, film, len(chosen), progress)
    ]
    return contact_sheet([(ImageOps.pad(tile, tiles[0][0].size), text) for tile, text in tiles])


def _video(
    painter: Painter, film: Path, rows: range, stretch: Selection, path: Path, progress: bool
) -> None:
    results = painter.results
    index, start = int(results.frames["index"][rows[0]]), float(results.frames["time"][rows[0]])
    count = int(results.frames["index"][rows[-1]]) + results.attrs["settings"]["every"] - index

    def pictures(frames: Iterator[Frame]) -> Iterator[tuple[Image.Image, float]]:
        for frame in _counted(itertools.islice(frames, count), film, count, progress):
            if stretch.has_ended(frame.time):
                return
            image = painter(frame)
            draw_label(image, format_time(frame.time), 0, 0)
            yield image, frame.time - start

    with closing(Playhead(film, results.attrs["settings"].get("fps"))) as playhead:
        frames = itertools.chain([playhead.go_to(index, start)], playhead.following)
        source = playhead.source
        sound = (film, source.origin + start) if isinstance(source, Film) else None
        try:
            write_video(path, pictures(frames), source.rate, sound)
        except av.FFmpegError as error:
            raise OSError(reason(error)) from error
