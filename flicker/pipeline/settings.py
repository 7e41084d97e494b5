"""What decides a result, and how two results' settings differ."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from flicker.detection import DEFAULT_DETECTOR
from flicker.estimation.estimator import PoseEstimator
from flicker.estimation.model import model_path
from flicker.files import SHIPPED_MODELS, file_digest
from flicker.video.selection import Selection

Identity: TypeAlias = dict[str, Any]

ANOTHER_FILM = "another film, or the film has changed"
#: How a difference in each entry of an identity is named to users.
_MEANINGS = {
    "film_digest": ANOTHER_FILM,
    "model_digest": "another model",
    "detector": "another detector",
    "detector_options": "other options or files of the detector",
}


@dataclass(frozen=True)
class Settings:
    """Everything but the film that changes a result. See `PoseEstimator` and `flicker.run`."""

    model: str = "default"
    detector: str = DEFAULT_DETECTOR
    refine: bool = True
    alpha: float | None = None
    cascade: bool = True
    smooth: bool = True
    selection: Selection = field(default_factory=Selection)
    #: Names and values, as `flicker.detection.plugins.resolve` gives them.
    detector_options: tuple[tuple[str, Any], ...] = ()

    def estimator(self) -> PoseEstimator:
        """The estimator that these settings describe."""
        return PoseEstimator(
            self.model,
            self.refine,
            detector=self.detector,
            detector_options=dict(self.detector_options),
            alpha=self.alpha,
            cascade=self.cascade,
        )

    def identity(self) -> Identity:
        """The settings as a results file stores them. Files count by content, not by name."""
        options = dict(self.detector_options)
        if self.detector == DEFAULT_DETECTOR:
            options.setdefault("weights", SHIPPED_MODELS / "detector.onnx")
        for key, value in options.items():
            if isinstance(value, Path) and value.is_file():
                options[key] = file_digest(value)
        return {
            "model_digest": file_digest(model_path(self.model)),
            "detector": self.detector,
            "detector_options": json.loads(json.dumps(options, default=str)),
            "refine": self.refine,
            "alpha": self.alpha,
            "cascade": self.cascade,
            "smooth": self.smooth,
            **vars(self.selection),
        }


def difference(stored: Identity, wanted: Identity) -> str | None:
    """What a stored result was made with that isn't wanted now, in a few words; None if nothing."""
    for key, value in wanted.items():
        if stored.get(key) != value:
            return _MEANINGS.get(key, f"other settings ({key} was {stored.get(key)}, not {value})")
    return None
