"""Recognising a film that is a re-encoded, resized or trimmed copy of another.

A frame's fingerprint is a tiny grey thumbnail. A dataset stores those of some frames of each film.
A new film is a copy if, at one offset in time, most of them match its own frames.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from flicker.annotation.workspace import Workspace, store, stored
from flicker.errors import FlickerError
from flicker.pictures import read_picture
from flicker.poses import Array
from flicker.video.frames import Frame

_FORMAT = "flicker-fingerprints"
#: The side of a fingerprint, and of the coarser version that is used to search for offsets.
SIDE, _COARSE_SIDE = 12, 4
_MAX_STORED, _OFFSETS_TRIED = 2000, 8
#: Two fingerprints match if no pixel differs by more than this many standard deviations.
_MAX_DIFFERENCE = 0.15
#: In grey levels. Normalising a flatter picture would only amplify its noise.
_MIN_DEVIATION = 16
#: In seconds: how far apart the same frame may be after a change of frame rate.
_TIME_TOLERANCE = 0.05
#: A copy matches this share of the comparable frames, over this share of the shorter film.
_MIN_MATCHED, _MIN_SPAN = 0.7, 0.5


class Fingerprints(NamedTuple):
    """The times of N frames in ascending order, and their fingerprints (N x SIDE x SIDE, uint8)."""

    times: Array
    pixels: Array

    @classmethod
    def of(cls, by_time: dict[float, Array]) -> Fingerprints:
        """Sort fingerprints by their times."""
        times = sorted(by_time)
        pixels = np.array([by_time[time] for time in times], np.uint8)
        return cls(np.array(times, float), pixels.reshape(-1, SIDE, SIDE))


def fingerprint(frame: Frame) -> Array:
    """A frame's fingerprint, the way up that a player shows it."""
    pixels, display = _shrunk(frame.thumbnail()), frame.display
    pixels = pixels.T if display.transpose else pixels
    return pixels[:: -1 if display.flip_y else 1, :: -1 if display.flip_x else 1]


def _shrunk(picture: Array) -> Array:
    grey = Image.fromarray(picture).convert("L")
    return np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def _path(workspace: Workspace, film: str) -> Path:
    return workspace.folder / "fingerprints" / f"{film}.json"


def load_fingerprints(workspace: Workspace, film: str) -> Fingerprints:
    """A film's stored fingerprints. Versions 1 and 2 stored none, so its images stand in."""
    by_time = {}
    if (path := _path(workspace, film)).exists():
        with stored(path, _FORMAT) as document:
            for time, digits in document["frames"]:
                pixels = np.frombuffer(bytes.fromhex(digits), np.uint8)
                by_time[float(time)] = pixels.reshape(SIDE, SIDE)
    else:
        for time, person in {
            p.time: p for p in workspace.people.values() if p.film == film
        }.items():
            with suppress(FlickerError):  # a stopped build has not written every image
                by_time[time] = _shrunk(read_picture(workspace.picture(person)))
    return Fingerprints.of(by_time)


def add_fingerprints(workspace: Workspace, film: str, new: Fingerprints) -> None:
    """Store more fingerprints of a film. An evenly spread sample is kept if there are too many."""
    old = load_fingerprints(workspace, film)
    times, pixels = Fingerprints.of(dict(zip(*old, strict=True)) | dict(zip(*new, strict=True)))
    rows = np.linspace(0, len(times) - 1, min(len(times), _MAX_STORED)).round().astype(int)
    frames = [(times[row], pixels[row].tobytes().hex()) for row in rows]
    store(_path(workspace, film), _FORMAT, {"frames": frames})


class CopyFinder:
    """Searches the consecutive frames of one film for the sampled frames of others."""

    def __init__(self, frames: Fingerprints) -> None:
        self._times, self._pixels = frames.times, _normalised(frames.pixels)
        self._tree = KDTree(_coarse(self._pixels))

    def offset(self, other: Fingerprints) -> float | None:
        """What to add to this film's times to get the other's; None if they share no footage."""
        samples = _normalised(other.pixels)
        distances, nearest = self._tree.query(
            _coarse(samples), p=np.inf, distance_upper_bound=_MAX_DIFFERENCE
        )
        rows = np.flatnonzero(np.isfinite(distances))
        errors = np.abs(samples[rows] - self._pixels[nearest[rows]]).max((1, 2))
        for row in rows[errors.argsort(kind="stable")][:_OFFSETS_TRIED]:
            offset = float(other.times[row] - self._times[nearest[row]])
            if self._matches(samples, other.times - offset):
                return offset
        return None

    def _matches(self, samples: Array, times: Array) -> bool:
        """Whether the samples are this film's frames at these times."""
        around = self._times.searchsorted(times)[:, None] + np.arange(-2, 2)
        around = around.clip(0, len(self._times) - 1)
        near = np.abs(self._times[around] - times[:, None]) <= _TIME_TOLERANCE
        alike = np.abs(self._pixels[around] - samples[:, None]).max((2, 3)) <= _MAX_DIFFERENCE
        matched = (near & alike).any(1)
        if not matched.any() or matched.sum() < _MIN_MATCHED * near.any(1).sum():
            return False
        step = np.median(np.diff(times)) if len(times) > 1 else 0
        shorter = min(np.ptp(times), np.ptp(self._times))
        return bool(np.ptp(times[matched]) + step >= _MIN_SPAN * shorter)


def _normalised(pixels: Array) -> Array:
    """Remove each fingerprint's brightness and contrast, which encoders may change."""
    centred = pixels - pixels.mean((1, 2), np.float32, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std((1, 2), keepdims=True), _MIN_DEVIATION))


def _coarse(pixels: Array) -> Array:
    block = SIDE // _COARSE_SIDE
    blocks = pixels.reshape(-1, _COARSE_SIDE, block, _COARSE_SIDE, block).mean((2, 4))
    return np.asarray(blocks.reshape(-1, _COARSE_SIDE**2))
