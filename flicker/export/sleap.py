"""SLEAP's `.slp`, through sleap-io."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from flicker.errors import require_extra
from flicker.poses import BONES, JOINT_NAMES, MIN_CONFIDENCE
from flicker.results.reader import Results


def save_sleap(results: Results, path: Path) -> None:
    """Write predicted instances with their tracks. Unsure joints are marked as not visible."""
    require_extra("sleap", "sleap_io")
    import sleap_io

    skeleton = sleap_io.Skeleton(list(JOINT_NAMES), edges=list(BONES), name="flicker")
    video = sleap_io.Video(results.attrs["source"], open_backend=False)
    people = results.people
    tracks = {n: sleap_io.Track(f"track_{n}") for n in np.unique(people["track"]).tolist()}
    frames: dict[int, list[sleap_io.PredictedInstance]] = {}
    for row, frame in enumerate(people["frame"].tolist()):
        instance = sleap_io.PredictedInstance.from_numpy(
            people["joints"][row].astype(float),
            skeleton=skeleton,
            point_scores=people["confidence"][row].astype(float),
            score=float(people["score"][row]),
            track=tracks[int(people["track"][row])],
        )
        instance.points["visible"] = people["confidence"][row] >= MIN_CONFIDENCE
        frames.setdefault(frame, []).append(instance)
    labels = sleap_io.Labels(
        [sleap_io.LabeledFrame(video, index, list(found)) for index, found in frames.items()],
        videos=[video],
        skeletons=[skeleton],
        tracks=list(tracks.values()),
    )
    sleap_io.save_slp(labels, str(path), verbose=False)
