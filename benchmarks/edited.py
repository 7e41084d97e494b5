"""Short films with known transitions, edited together from the thumbnails of real shots."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from flicker.poses import Array
from flicker.tracking.rows import FRAME_ROW
from flicker.video.changes import measure
from flicker.video.reader import Film

RATE = 24
#: The first frames of the shots of Agent 327 up to its credits, model-labelled.
AGENT_CUTS = (
    "13 249 335 461 555 629 1118 1172 1249 1302 1371 1545 1693 1757 1818 1922 1977 2015 2090 2113 "
    "2150 2192 2202 2257 2280 2319 2383 2456 2513 2550 2583 2648 2669 2677 2735 2756 2801 2919 "
    "2953 2992 3016 3044 3070 3091 3121 3155 3201 3213 3224 3269 3447 3530 3620 3675 3695 3784 "
    "3802 3817 3837 3852 3990 4012 4048 4126 4259 4324 4437 4456 4483 4523 4544 4608 4645 4671 "
    "4706 4763 4772 4783 4821 4914 4941 "
)
_DOWN, _ACROSS = np.meshgrid(np.linspace(-0.5, 0.5, 36), np.linspace(-0.5, 0.5, 64), indexing="ij")


class Case(NamedTuple):
    """A film's rows, what was done to it, and the first and last second of each transition."""

    kind: str
    rows: Array
    transitions: list[tuple[float, float]]


def thumbnails(path: Path, count: int | None = None) -> Array:
    """The thumbnails of a film's first frames."""
    with Film(path, threads=1) as film:
        return np.array([frame.thumbnail() for frame in itertools.islice(film.frames(), count)])


def rows_of(pictures: Array, rate: float) -> Array:
    """The rows that a run would store of these thumbnails."""
    rows = np.zeros(len(pictures), FRAME_ROW)
    rows["time"] = np.arange(len(rows)) / rate
    rows["change"], rows["outline"] = measure(list(pictures.round().clip(0, 255).astype(np.uint8)))
    return rows


def calm_shots(pictures: Array) -> list[Array]:
    """A talk show's shots: it is split at each change that is far above those around it."""
    changes = np.nan_to_num(rows_of(pictures, RATE)["change"])
    cuts = [n for n in np.flatnonzero(changes > 0.2) if changes[n] > 3 * np.median(changes)]
    return [shot[3:] for shot in np.split(pictures, cuts)]


class Editor:
    """Makes cases at random.

    Args:
        shots: Unbroken shots by the kind of footage: `agent`, `friends`, `jhmdb` and `talk`.
        stills: Photographs to pan across.
    """

    def __init__(self, shots: dict[str, list[Array]], stills: Sequence[Path], seed: int) -> None:
        self._shots, self._stills, self._rng = shots, stills, np.random.default_rng(seed)

    def cases(self) -> Iterator[Case]:
        """About 3,100 cases."""
        for name, shots in self._shots.items():
            for shot in (shot for shot in shots if len(shot) >= 20):
                yield Case("no edit", rows_of(shot, 30 if name == "jhmdb" else RATE), [])
                if name != "jhmdb":
                    yield Case("no edit", rows_of(shot[::2], RATE / 2), [])
        for one, other in 4 * list(itertools.pairwise(self._shots["agent"])):
            yield self._case("real cut", np.concatenate([one[-8:], other[:8]]), [(8, 8)])
        makers = {self._cut: 700, self._jump: 400, self._gradual: 400, self._pan: 250}
        for make, count in (makers | {self._disturbed: 400}).items():
            yield from filter(None, (make() for _ in range(count)))

    def _case(self, kind: str, pictures: Array, frames: Sequence[tuple[float, float]] = ()) -> Case:
        """Sometimes with bars, in grey, at half rate, or with frames repeated to 60 a second."""
        rng, rate, pictures = self._rng, float(RATE), pictures.astype(np.float32)
        if rng.random() < 0.2:
            pictures[:, :4] = pictures[:, -4:] = 0
        if rng.random() < 0.15:
            pictures[:] = pictures.mean(3, keepdims=True)
        chance = rng.random()
        if chance < 0.25 and len(frames) < 2:
            pictures, rate = pictures[::2], rate / 2
        if 0.13 < chance < 0.35:
            shown = (np.arange(len(pictures) * 60 // rate) * rate / 60).astype(int)
            noise = rng.uniform(0, 0.5) * rng.standard_normal((len(shown), 36, 64, 1), np.float32)
            pictures, rate = pictures[shown] + noise, 60
        return Case(kind, rows_of(pictures, rate), [(a / RATE, b / RATE) for a, b in frames])

    def _excerpt(self, length: int, names: Sequence[str] = ()) -> Array:
        name = self._rng.choice(names or list(self._shots))
        long = [shot for shot in self._shots[name] if len(shot) >= length]
        if not long:
            return self._excerpt(length, ["agent"])
        shot = long[self._rng.integers(len(long))]
        return shot[self._rng.integers(len(shot) - length + 1) :][:length].astype(np.float32)

    def _cut(self) -> Case | None:
        names = [self._rng.choice(list(self._shots))] if self._rng.random() < 0.6 else []
        lengths = [20, self._rng.choice([4, 6, 8]), 20] if self._rng.random() < 0.15 else [20, 20]
        parts = [self._excerpt(length, names) for length in lengths]
        if not all(_differ(a[-1], b[0]) for a, b in itertools.pairwise(parts)):
            return None
        return self._case("cut", np.concatenate(parts), [(n, n) for n in np.cumsum(lengths[:-1])])

    def _jump(self) -> Case:
        shot = self._excerpt(40 + self._rng.integers(24, 72), ["friends", "talk", "talk"])
        return self._case("jump cut", np.concatenate([shot[:20], shot[-20:]]), [(20, 20)])

    def _gradual(self) -> Case | None:
        rng = self._rng
        kind, length = rng.choice(["dissolve", "wipe"]), rng.choice([7, 10, 14, 20, 28, 44])
        old, new = self._excerpt(length + 12), self._excerpt(length + 12)
        share = (np.arange(-6, length + 6) / length).clip(0, 1)[:, None, None]
        if kind == "wipe":
            angle = np.pi * rng.choice([0, 0, 0, 1, 1, 0.5, 0.5, 0.25, 1.5, 1.25])
            straight = _ACROSS * np.cos(angle) + _DOWN * np.sin(angle)
            others = np.hypot(_ACROSS, _DOWN), abs(_ACROSS), np.arctan2(_ACROSS, _DOWN)
            order, softness = rng.choice([*7 * [straight], *others]), rng.choice([0.02, 0.02, 0.1])
            order = (order - order.min()) / np.ptp(order)
            share = ((share * (1 + softness) - order) / softness).clip(0, 1)
        case = self._case(str(kind), old + (new - old) * share[..., None], [(6, 6 + length)])
        return case if _differ(old[len(old) // 2], new[len(old) // 2]) else None

    def _pan(self) -> Case:
        """A pan, tilt or zoom at up to a fifth of the view a frame, maybe following someone."""
        rng = self._rng
        with Image.open(self._stills[rng.integers(len(self._stills))]) as file:
            file.thumbnail((640, 640))
            still = file.convert("RGB")
        width, length = still.width * rng.uniform(0.25, 0.6), rng.choice([6, 8, 12, 18, 30])
        height = min(width * 9 / 16, still.height * 0.9)
        across = min(still.width - width, length * width * rng.uniform(0.05, 0.2))
        top, bottom = (still.height - height) * rng.choice([[0, 1], *3 * [[rng.random()] * 2]])
        eased, zoom = rng.random() < 0.5, rng.choice([0, 0.5], p=[0.85, 0.15])
        shutter = np.linspace(0, 0.5, rng.choice([1, 4]))

        def view(frame: float) -> Array:
            done = np.clip(frame / length, 0, 1)
            done = done * done * (3 - 2 * done) if eased else done
            x, y, scale = across * done, top + (bottom - top) * done, 1 - zoom * done
            box = x, y, x + width * scale, y + height * scale
            return np.asarray(still.resize((64, 36), Image.Resampling.BOX, box))

        frames = range(-10, length + 10)
        pictures = np.array([np.mean([view(n + part) for part in shutter], 0) for n in frames])
        if rng.random() < 0.3:
            pictures[:, 8:, 24:40] = self._excerpt(len(pictures), ["talk"])[:, 8:, 24:40]
        return self._case("fast pan", pictures[:: rng.choice([1, -1])])

    def _disturbed(self) -> Case:
        """Something sudden that is no transition, at frame 18."""
        rng = self._rng
        kind = str(rng.choice(["flash", "light", "dropped frames", "subtitle", "banner", "inset"]))
        shot = self._excerpt(36, ["talk", "friends"] if kind == "inset" else [])
        if kind == "flash":
            shot[18 : 18 + rng.integers(1, 3)] += rng.uniform(40, 200)
        elif kind == "light":
            ramp = (np.arange(-17, 19) / rng.choice([1, 4, 12])).clip(0, 1)
            shot *= 1 + rng.uniform(-0.5, 0.5) * ramp[:, None, None, None]
        elif kind == "dropped frames":
            shot = np.delete(shot, np.s_[18 : 18 + rng.integers(1, 4)], 0)
        elif kind == "banner":
            shot[18:, 27:34, 4 : rng.integers(30, 62)] = rng.uniform(0, 255, 3)
        elif kind == "subtitle":
            for part in (shot[:18], shot[18:])[rng.integers(2) :]:
                line = part[:, rng.choice([29, 31]) : 34, (edge := rng.integers(4, 22)) : -edge]
                ink = rng.uniform(0, 0.7, (*line.shape[1:3], 1))
                line[:] = line * (1 - ink) * rng.choice([1, 0.3]) + 255 * ink
        else:
            left = rng.choice([2, 42])
            for part in (shot[:18], shot[18:]):
                part[:, 3:21, left : left + 20] = self._excerpt(1)[0, ::2, 12:52:2]
        return self._case(kind, shot)


def _differ(one: Array, other: Array) -> bool:
    return bool(abs(one - other).mean() > 12)
