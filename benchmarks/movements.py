"""How well `flicker movements` agrees with labelled gesture phases, and fitting its thresholds."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import typer

import flicker
from benchmarks.tables import print_table
from flicker.poses import Array, torso_box
from flicker.results.hands import follow_hands
from flicker.results.phases import Phase, PhaseSettings
from flicker.skeleton import SHOULDERS, UPPER_BODY, WRISTS

app = typer.Typer(help=__doc__)

_PHASES = {"Rest": Phase.REST, "Hold": Phase.HOLD}  # the other three labels are movements
#: The values that `fit` tries. Slower thresholds would be within a pose model's drift.
_MOVING = {
    "min_speed": (0.3, 0.4, 0.5, 0.6, 0.7),
    "min_speed_lifted": (0.1, 0.12, 0.15, 0.2),
    "full_lift": (0.1, 0.2, 0.3, 0.4, 0.5),
    "min_pause": (0.2, 0.3, 0.4),
    "min_extent": (0.1, 0.15, 0.2),
}
_HOLDING = {"rest_radius": (0.1, 0.15, 0.2, 0.3), "rest_dwell": (3.0, 5.0, 10.0)}
#: A frozen film's frames and their rate, its grain in grey levels, and its pan in pixels a frame.
_FROZEN_FRAMES, _RATE, _GRAIN, _PAN = 75, 25, 6, 1.3


class Recording(NamedTuple):
    """One file of the Gesture Phase Segmentation data as a track, with each frame's `Phase`."""

    frames: dict[str, Array]
    people: dict[str, Array]
    labels: Array


@app.command()
def phases(folder: Path) -> None:
    """Score the files NAME_raw.csv of FOLDER. Those whose name begins with `a` are for fitting."""
    rows = []
    for part, pattern in (("validation", "a*_raw.csv"), ("test", "[!a]*_raw.csv")):
        recordings = _recordings(folder, pattern)
        groups = {name: [recording] for name, recording in recordings.items()}
        for name, group in (groups | {part: list(recordings.values())}).items():
            count = sum(len(recording.labels) for recording in group)
            rows.append((name, count, *_figures(group, PhaseSettings())))
    header = "file", "frames", "moving or still", "hold or rest", "of holds", "of rests"
    print_table("Frames that are right (%)", header, rows)


@app.command()
def fit(folder: Path) -> None:
    """Print the fields of `PhaseSettings` that suit FOLDER's `a` files, by coordinate ascent."""
    recordings = list(_recordings(folder, "a*_raw.csv").values())
    settings = PhaseSettings()
    for choices, figures in ((_MOVING, slice(0, 1)), (_HOLDING, slice(2, 4))):
        for name in [*choices] * 2:
            tried = [replace(settings, **{name: value}) for value in choices[name]]
            settings = max(tried, key=lambda trial: sum(_figures(recordings, trial)[figures]))
    for name in _MOVING | _HOLDING:
        print(f"{name}: float = {getattr(settings, name)}")


@app.command()
def frozen(films: list[Path], folder: Path = Path("build/frozen")) -> None:
    """Freeze a frame from the middle of each film, add grain, and count the movements.

    The frozen films and their results are kept in FOLDER, and used again if they are there.
    """
    rows = []
    folder.mkdir(parents=True, exist_ok=True)
    for label, pan in (("still", 0.0), ("panned", _PAN)):
        found = []
        for film in films:
            if not (path := folder / f"{film.stem}-{label}.mp4").exists():
                _freeze(film, path, pan)
            found += flicker.run(path, folder, workers=0, progress=False).movements()
        seen = sum(stretch.length for stretch in found if stretch.phase != "unseen")
        rows.append((label, len(films), seen, sum(stretch.phase == "move" for stretch in found)))
    print_table("Frozen frames", ("camera", "films", "seconds of seen hands", "movements"), rows)


def _recordings(folder: Path, pattern: str) -> dict[str, Recording]:
    if not (paths := sorted(folder.glob(pattern))):
        raise typer.BadParameter(f"{folder} has no file {pattern}")
    return {path.stem: _recording(path) for path in paths}


def _recording(path: Path) -> Recording:
    """Only x and y are read. The distance from the head to the spine stands in for a torso."""
    table = np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")
    head, spine, left, right = (
        np.stack([table[f"{joint}x"], table[f"{joint}y"]], 1) for joint in ("h", "s", "lw", "rw")
    )
    count, neck = len(table), 0.7 * head + 0.3 * spine
    size = np.full(count, np.median(np.linalg.norm(head - spine, axis=1)))
    joints = np.zeros((count, len(UPPER_BODY), 2))
    joints[:, SHOULDERS] = neck[:, None] + [(-0.3, 0), (0.3, 0)]
    joints[:, WRISTS] = np.stack([left, right], 1)
    index, time = np.arange(count), (table["timestamp"] - table["timestamp"][0]) / 1000
    people = {
        "frame": index,
        "track": np.append(0, np.diff(time) > 1).cumsum(),  # recordings are spliced
        "torso": torso_box(spine, size),
        "angle": np.zeros(count),
        "joints_raw": joints,
        "confidence": np.ones(joints.shape[:2]),
    }
    labels = np.array([_PHASES.get(label, Phase.MOVE) for label in table["phase"]])
    return Recording({"index": index, "time": time, "height": np.ones(count)}, people, labels)


def _figures(recordings: list[Recording], settings: PhaseSettings) -> list[float]:
    """In percent: moving against still, and then hold against rest where both sides say still.

    The labels are for both hands together, so a frame takes the busier hand's phase.
    """
    found = []
    for frames, people, labels in recordings:
        busier = np.zeros(len(labels), int)
        for hand in follow_hands(frames, people, settings):
            busier[hand.frames] = np.maximum(busier[hand.frames], hand.phase)
        found.append(busier)
    phase, labels = np.concatenate(found), np.concatenate([r.labels for r in recordings])
    still = (phase != Phase.MOVE) & (labels != Phase.MOVE)
    parts = still, still & (labels == Phase.HOLD), still & (labels == Phase.REST)
    agreements = [(phase == Phase.MOVE) == (labels == Phase.MOVE)]
    agreements += [(phase == labels)[part] for part in parts]
    return [100 * float(agreement.mean()) for agreement in agreements]


def _freeze(film: Path, path: Path, pan: float) -> None:
    with av.open(str(film)) as source:
        source.seek(source.duration // 2)
        frame = next(source.decode(video=0))
    width, height = 640, 2 * round(320 * frame.height / frame.width)
    picture = frame.to_ndarray(format="rgb24", width=width, height=height).astype(np.float32)
    rng = np.random.default_rng(0)
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", _RATE, {"preset": "ultrafast", "crf": "18"})
        stream.width, stream.height = width, height
        for number in range(_FROZEN_FRAMES):
            whole, part = divmod(pan * (number - _FROZEN_FRAMES / 2), 1)
            moved = np.roll(picture, int(whole), 1)
            moved += part * (np.roll(moved, 1, 1) - moved)
            moved += _GRAIN * rng.standard_normal((height, width, 1), np.float32)
            pixels = moved.clip(0, 255).astype(np.uint8)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        output.mux(stream.encode())


if __name__ == "__main__":
    app()
