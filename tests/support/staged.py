"""Results of people who move as a test says, without a model."""

import json
from pathlib import Path

import numpy as np

import flicker
from flicker.files import file_digest
from flicker.poses import torso_of
from flicker.results.layout import cuts_only, file_columns
from flicker.results.shots import shots_of
from flicker.results.writer import writing_results
from flicker.skeleton import UPPER_BODY
from tests.support.commands import call
from tests.support.models import STANDING

RATE = 25
#: Pixels a frame by which everyone walks to the right.
PACE = 0.5


def stage(path, spans, *, frames=60, every=1, cuts=(), film="gone.mp4", size=(400, 200), **given):
    """Write results with a track for each (first, end) of frame indices.

    `given` may hold a `skeleton`, a `pose`, its joints' `confidence`, the frames' `times`, and
    attributes of the file.
    """
    path, film, indices = Path(path), Path(film).absolute(), np.arange(0, frames, every)
    rows = sorted((i, n) for n, span in enumerate(spans) for i in range(*span) if i % every == 0)
    frame, track = np.array(rows, int).reshape(-1, 2).T
    walked = PACE * (frame - np.array([first for first, _ in spans], int)[track]) + 70 * (track % 3)
    joints = given.pop("pose", STANDING) + np.column_stack([walked, 0 * walked])[:, None]
    shots = np.searchsorted(cuts, indices, "right")
    values = {"index": indices, "time": given.pop("times", indices / RATE), "shot": shots}
    values |= {"transition": cuts_only(shots), "width": size[0], "height": size[1]}
    values |= {"frame": frame, "track": track, "torso": torso_of(joints), "score": 0.9}
    values |= {"joints": joints, "joints_raw": joints, "confidence": given.pop("confidence", 0.8)}
    settings = {"every": every, "film_digest": file_digest(film) if film.exists() else ""}
    path.parent.mkdir(parents=True, exist_ok=True)
    skeleton = given.pop("skeleton", UPPER_BODY)
    with writing_results(path, skeleton, overwrite=False) as writer:
        writer.append("shots", shots_of(values))
        for group in ("frames", "people", "timings"):
            count = len(frame if group == "people" else indices)
            table = {
                name: np.broadcast_to(values.get(name, 0), (count, *column.shape))
                for name, column in file_columns(skeleton)[group].items()
            }
            writer.append(group, table)
        writer.record_failures([])
        writer.describe({"source": str(film), "source_stamp": "", "flicker_version": "0"})
        writer.describe({"model": "staged", "detector": "staged"})
        writer.describe({"settings": json.dumps(settings), "damaged": False, "damage": ""} | given)
    return flicker.open_results(path)


def exported(results, to, *options):
    """The path of an export that succeeds."""
    reply = call("export", results.path, "--to", to, *options)
    assert reply.status == 0, reply.err
    return Path(reply.out.strip())
