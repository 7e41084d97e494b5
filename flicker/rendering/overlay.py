"""Results drawn on their film."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from flicker.errors import FlickerError, UsageError, reason
from flicker.files import check_output, protect_inputs, writing
from flicker.pictures import PICTURE_SUFFIXES
from flicker.poses import MIN_CONFIDENCE, Array
from flicker.rendering.drawing import contact_sheet, draw_poses
from flicker.results import Results
from flicker.results.layout import film_name
from flicker.results.provenance import is_film_of
from flicker.video.frames import Frame
from flicker.video.reader import Film
from flicker.video.selection import Selection, format_time
from flicker.video.source import Source, open_source
from flicker.video.writer import VIDEO_SUFFIXES, write_video

_TILES, _TILE_SIDE = 24, 480


def render(
    results: Results,
    output: Path | None = None,
    stretch: Selection | None = None,
    *,
    film: Path | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    overwrite: bool = False,
    progress: bool = False,
) -> Path:
    """Write an overlay video or a contact sheet, as the output's suffix says. Returns its path."""
    film = film or find_film(results)
    still = film.suffix.lower() in PICTURE_SUFFIXES
    output = output or Path(f"{film_name(results.path)}.overlay.{'png' if still else 'mp4'}")
    is_sheet = output.suffix.lower() in PICTURE_SUFFIXES
    if not is_sheet and output.suffix.lower() not in VIDEO_SUFFIXES:
        raise UsageError(f"{output}: name a video ({', '.join(VIDEO_SUFFIXES)}), .png or .jpg")
    protect_inputs(output, film, results.path)
    check_output(output, overwrite=overwrite)
    if not is_film_of(results, film):
        raise FlickerError(f"{film}: is not the film that {results.path} was made from")
    stretch = stretch or Selection()
    times = results.frames["time"].tolist()
    chosen = results.frames["index"][
        [stretch.has_begun(t) and not stretch.has_ended(t) for t in times]
    ]
    if not len(chosen):
        raise FlickerError(f"{results.path}: has no frame in the chosen stretch")
    last = chosen[-1] + (0 if is_sheet else results.attrs["settings"]["every"] - 1)
    with open_source(film) as source, writing(output, overwrite=overwrite) as partial:
        read = tqdm(
            source.frames(),
            total=last + 1,
            unit="frame",
            leave=False,
            disable=None if progress else True,
        )
        frames = itertools.islice(read, chosen[0], last + 1)
        if is_sheet:
            _sheet(results, frames, chosen, min_confidence).save(partial)
        else:
            shown = itertools.takewhile(lambda frame: not stretch.has_ended(frame.time), frames)
            _video(results, source, shown, min_confidence, partial)
        read.close()
    return output


def find_film(results: Results) -> Path:
    """The film where it was, or else beside its results."""
    recorded = Path(results.attrs["source"])
    for path in (recorded, results.path.with_name(recorded.name)):
        if path.exists():
            return path
    raise FlickerError(f"{recorded}: the film is no longer there; name it with --video")


def _drawn(results: Results, frame: Frame, min_confidence: float, side: int = 0) -> Image.Image:
    """A frame with the poses of the last processed one, shrunk to a longest `side` if given."""
    indices = results.frames["index"]
    index = int(indices[indices.searchsorted(frame.index, "right") - 1])
    picture, poses = frame.picture(), results.at(index)
    if 0 < side < max(frame.size):
        picture = np.asarray(ImageOps.contain(Image.fromarray(picture), (side, side)))
        scale = side / max(frame.size)
        poses = replace(poses, joints=(poses.joints + 0.5) * scale - 0.5, torso=poses.torso * scale)
    return draw_poses(
        picture, poses, results.people["track"][results.rows_at(index)], min_confidence
    )


def _sheet(
    results: Results, frames: Iterable[Frame], chosen: Array, min_confidence: float
) -> Image.Image:
    rows = np.linspace(0, len(chosen) - 1, min(len(chosen), _TILES)).round().astype(int)
    wanted = set(chosen[rows].tolist())
    side = 0 if len(wanted) == 1 else _TILE_SIDE
    tiles = [
        (_drawn(results, frame, min_confidence, side), f"{frame.index}  {format_time(frame.time)}")
        for frame in frames
        if frame.index in wanted
    ]
    if len(tiles) == 1:
        return tiles[0][0]
    return contact_sheet([(ImageOps.pad(tile, tiles[0][0].size), text) for tile, text in tiles])


def _video(
    results: Results, source: Source, frames: Iterator[Frame], min_confidence: float, path: Path
) -> None:
    first = next(frames)
    pictures = (
        (_drawn(results, frame, min_confidence), frame.time - first.time)
        for frame in itertools.chain([first], frames)
    )
    sound = (source.path, source.origin + first.time) if isinstance(source, Film) else None
    try:
        write_video(path, pictures, source.rate, sound)
    except av.FFmpegError as error:
        raise OSError(reason(error)) from error
