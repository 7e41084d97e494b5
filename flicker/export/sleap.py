"""SLEAP's `.slp`.

The format has many revisions, so sleap-io writes a template with one instance. Its three tables are
then refilled from arrays, because a Python object for each pose would take too much memory.
"""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any
from unittest import mock

import h5py
import numpy as np

from flicker.errors import require_extra
from flicker.export.subset import Subset, blocks, numbered
from flicker.poses import Array
from flicker.sequences import list_frames
from flicker.skeleton import Skeleton
from flicker.video.frames import Frame
from flicker.video.seeking import frames_at


def save_sleap(film: Subset, path: Path, video: Path | None) -> None:
    """Write predicted instances with their tracks. Low-confidence joints are marked invisible.

    Args:
        video: The film, which tells how to map joints to the pixels that SLEAP shows. Without it,
            they are written unchanged.
    """
    people = film.in_every_frame()
    tracks, people["track"] = numbered(film.individuals(shared=False), people["track"])
    first = next(frames_at(video, [0])) if video else None
    source = str(video.absolute()) if video else film.results.attrs["source"]
    joint_count = len(film.skeleton)
    with path.open("w+b") as stream:
        stream.write(_template(path, source, tracks, film.skeleton))
        with h5py.File(stream, "r+") as file:
            _fill_frames(file, people["frame"])
            _fill_instances(file, people, joint_count)
            points, example = _emptied(file, "pred_points", joint_count * len(people["frame"]))
            for rows in blocks(len(people["frame"])):
                joints, confidence = people["joints"][rows], people["confidence"][rows]
                if first:
                    sizes = [film.frames[n][people["row"][rows]] for n in ("width", "height")]
                    joints = _as_sleap_shows(joints, np.column_stack(sizes), first)
                block = example.repeat(confidence.size)
                block["x"], block["y"] = joints.reshape(-1, 2).T
                block["score"], block["visible"] = confidence.flat, film.is_sure(confidence).flat
                points[joint_count * rows.start : joint_count * rows.stop] = block


def _template(path: Path, source: str, tracks: list[str], ours: Skeleton) -> bytes:
    """A file with the video, the skeleton, the tracks and one instance."""
    require_extra("sleap", "sleap_io")
    import sleap_io

    skeleton = sleap_io.Skeleton(list(ours.names), edges=list(ours.bones), name="flicker")
    files = list(map(str, list_frames(Path(source)))) if Path(source).is_dir() else source
    video = sleap_io.Video(files, open_backend=isinstance(files, list))
    instance = sleap_io.PredictedInstance.from_numpy(np.ones((len(ours), 2)), skeleton=skeleton)
    labels = sleap_io.Labels(
        [sleap_io.LabeledFrame(video, 0, [instance])],
        videos=[video],
        skeletons=[skeleton],
        tracks=[sleap_io.Track(name) for name in tracks],
    )
    memory, unused = io.BytesIO(), f"{path}.slp"

    # sleap-io opens its file by name, with a lock that network file systems may refuse.
    class InMemory(h5py.File):  # type: ignore[misc]
        def __init__(self, name: Any, mode: str = "r", **options: Any) -> None:
            if str(name) == unused:
                name, mode = memory, mode if memory.getvalue() else "w"
            super().__init__(name, mode, **options)

    with mock.patch.object(h5py, "File", InMemory):
        sleap_io.save_slp(labels, unused, verbose=False)
    return memory.getvalue()


def _emptied(file: h5py.File, name: str, length: int) -> tuple[h5py.Dataset, Array]:
    """Recreate a table of the template with `length` rows. Also returns its old first row."""
    example = file[name][:1]
    del file[name]
    return file.create_dataset(name, (length,), example.dtype), example


def _fill_frames(file: h5py.File, frames: Array) -> None:
    # A film without people gets one empty frame, since `movement` can't read a file with none.
    indices = np.unique(frames) if len(frames) else np.zeros(1, int)
    table, example = _emptied(file, "frames", len(indices))
    rows = example.repeat(len(indices))
    rows["frame_id"], rows["frame_idx"] = np.arange(len(indices)), indices
    rows["instance_id_start"] = frames.searchsorted(indices)
    rows["instance_id_end"] = frames.searchsorted(indices, "right")
    table[:] = rows


def _fill_instances(file: h5py.File, people: dict[str, Array], joint_count: int) -> None:
    numbers = np.arange(len(people["frame"]))
    table, example = _emptied(file, "instances", len(numbers))
    rows = example.repeat(len(numbers))
    rows["instance_id"], rows["track"], rows["score"] = numbers, people["track"], people["score"]
    rows["frame_id"] = np.unique(people["frame"], return_inverse=True)[1]
    rows["point_id_start"] = joint_count * numbers
    rows["point_id_end"] = joint_count * (numbers + 1)
    table[:] = rows


def _as_sleap_shows(joints: Array, sizes: Array, first: Frame) -> Array:
    """Map joints (N x J x 2) in frames of these sizes (N x 2) to the picture that SLEAP shows.

    SLEAP's default reader, OpenCV, rotates the stored pixels and scales all frames to the first
    one's size. It doesn't crop, stretch or mirror them.
    """
    display, stored = first.display, np.array(first.stored_size)
    shares = (joints + 0.5) / sizes[:, None]
    shares = np.where([display.flip_x, display.flip_y], 1 - shares, shares)
    shares = shares[..., ::-1] if display.transpose else shares
    left, right, top, bottom = display.crop
    places = shares * (stored - (left + right, top + bottom)) + (left, top)
    if display.transpose:
        places, stored = places[..., ::-1], stored[::-1]
    flips = (not display.flip_y, display.flip_y) if display.transpose else (display.flip_x,) * 2
    return np.where(flips, stored - places, places) - 0.5
