"""The settings of a run, as one checked value."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from flicker.detection.plugins import DEFAULT_DETECTOR, describe_for_identity, resolve
from flicker.errors import UsageError
from flicker.estimation.estimator import PoseEstimator
from flicker.estimation.model_file import model_path
from flicker.files import SHIPPED_MODELS, checked_path, file_digest
from flicker.video.selection import Selection

#: The fields that are true or false. All but `smooth` are keywords of `PoseEstimator`.
_SWITCHES = ("refine", "cascade", "smooth")
_MIN_FPS, _MAX_FPS = 0.0001, 10_000


@dataclass(frozen=True, eq=False)
class Settings:
    """Everything but the film that changes a result, checked and in plain types.

    The fields are as in `flicker.run_all`. Only the job of an image sequence has an `fps`.
    """

    model: str = "default"
    detector: str = DEFAULT_DETECTOR
    detector_options: Mapping[str, Any] = field(default_factory=dict)
    refine: bool = True
    alpha: float | None = None
    cascade: bool = True
    smooth: bool = True
    selection: Selection = field(default_factory=Selection)
    fps: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.detector, str | os.PathLike):
            raise UsageError("worker processes need a detector's name; register it as a plugin")
        name, options = resolve(self.detector, self.detector_options)
        plain: dict[str, Any] = {"detector": name, "detector_options": options}
        checked_path(self.model, "the model")
        plain["model"] = str(self.model)  # as written: ./default is a file
        for switch in _SWITCHES:
            if not isinstance(value := getattr(self, switch), int | np.bool_):
                raise UsageError(f"{switch} must be True or False, not {value!r}")
            plain[switch] = bool(value)
        if (alpha := self.alpha) is not None:
            if not (isinstance(alpha, Real) and 0 <= float(alpha) <= 1):
                raise UsageError(f"alpha must be from 0 to 1, not {alpha!r}")
            plain["alpha"] = float(alpha)
        if (fps := self.fps) is not None:
            if not (isinstance(fps, Real) and _MIN_FPS <= float(fps) <= _MAX_FPS):
                raise UsageError(f"--fps must be from {_MIN_FPS} to {_MAX_FPS}, not {fps!r}")
            plain["fps"] = float(fps)
        vars(self).update(plain)

    def estimator(self) -> PoseEstimator:
        """The estimator that these settings describe."""
        names = ("model", "detector", "detector_options", "alpha", *_SWITCHES)
        return PoseEstimator(**{name: getattr(self, name) for name in names if name != "smooth"})

    def identity(self) -> dict[str, Any]:
        """The settings as a results file stores them. Files count by content, not by name."""
        return self._identity

    @cached_property
    def _identity(self) -> dict[str, Any]:
        identity = {
            "model_digest": file_digest(model_path(self.model)),
            "detector": self.detector,
            "detector_options": dict(self.detector_options),
            **describe_for_identity(self.detector, self.detector_options),
            # With any detector, since it finds the torsos in boxes of whole people.
            "builtin_digest": file_digest(SHIPPED_MODELS / "detector.onnx"),
            **{name: getattr(self, name) for name in ("alpha", *_SWITCHES)},
            **vars(self.selection),
            **({"fps": self.fps} if self.fps else {}),
        }
        return dict(json.loads(json.dumps(identity, default=_as_json), parse_constant=str))


def _as_json(value: object) -> object:
    """A JSON stand-in for an option's value that is the same in every process."""
    if isinstance(value, Path):
        return file_digest(value) if value.is_file() else str(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return getattr(value, "__qualname__", None) or str(value).partition(" at 0x")[0]
