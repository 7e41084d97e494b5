"""The figures that `flicker info` reports about a results file."""

from __future__ import annotations

from typing import Any

import numpy as np

from flicker.results.reader import Results

_ATTRIBUTES = (
    "source model detector flicker_version format_version complete damaged damage settings"
)


def summarise(results: Results) -> dict[str, Any]:
    """The file's attributes, its counts, and the mean time of each stage."""
    frames, people = results.frames, results.people
    count, poses = len(frames["index"]), len(people["frame"])
    sizes = dict.fromkeys(zip(frames["width"].tolist(), frames["height"].tolist(), strict=True))
    confidence = people["confidence"].mean(0).tolist() if poses else []
    return {
        "file": str(results.path),
        **{name: results.attrs[name] for name in _ATTRIBUTES.split()},
        "frames": count,
        "failed_frames": results.failed_frames.tolist(),
        "first_time": float(frames["time"][0]) if count else 0.0,
        "last_time": float(frames["time"][-1]) if count else 0.0,
        "sizes": [list(size) for size in sizes],
        "shots": len(results.read("shots")["shot"]),
        "tracks": len(np.unique(people["track"])),
        "names": sorted(set(results.track_names.values())),
        "dropped_tracks": results.dropped_tracks,
        "people": poses,
        "frames_with_people": len(np.unique(people["frame"])),
        "joint_names": list(results.skeleton.names),
        "mean_confidence": dict(zip(results.skeleton.names, confidence, strict=False)),
        "ms_per_frame": {
            stage: 1000 * float(seconds.sum()) / max(count, 1)
            for stage, seconds in results.timings.items()
        },
    }
