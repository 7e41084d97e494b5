"""Poses from films, on ordinary CPUs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flicker.version import __version__ as __version__

if TYPE_CHECKING:
    from flicker.analysis.search import Moment, find
    from flicker.cast.protocol import Describer, View
    from flicker.cast.shelf import people
    from flicker.cast.summary import Person, PersonTrack
    from flicker.detection import Detections, Detector, Place
    from flicker.errors import FlickerError
    from flicker.estimation.estimator import PoseEstimator
    from flicker.pipeline.job import Outcome
    from flicker.pipeline.run import run, run_all
    from flicker.pipeline.stream import stream
    from flicker.poses import Poses
    from flicker.rendering.drawing import draw
    from flicker.results import Results, open_results
    from flicker.results.movements import Movement
    from flicker.skeleton import JOINT_NAMES, Skeleton

__all__ = [
    "JOINT_NAMES",
    "Describer",
    "Detections",
    "Detector",
    "FlickerError",
    "Moment",
    "Movement",
    "Outcome",
    "Person",
    "PersonTrack",
    "Place",
    "PoseEstimator",
    "Poses",
    "Results",
    "Skeleton",
    "View",
    "draw",
    "find",
    "open_results",
    "people",
    "run",
    "run_all",
    "stream",
]

# A name is imported on first use, so that `flicker --help` doesn't wait for numba.
_HOMES = {
    "JOINT_NAMES": "skeleton",
    "Describer": "cast.protocol",
    "Detections": "detection",
    "Detector": "detection",
    "FlickerError": "errors",
    "Moment": "analysis.search",
    "Movement": "results.movements",
    "Outcome": "pipeline.job",
    "Person": "cast.summary",
    "PersonTrack": "cast.summary",
    "Place": "detection",
    "PoseEstimator": "estimation.estimator",
    "Poses": "poses",
    "Results": "results",
    "Skeleton": "skeleton",
    "View": "cast.protocol",
    "draw": "rendering.drawing",
    "find": "analysis.search",
    "open_results": "results",
    "people": "cast.shelf",
    "run": "pipeline.run",
    "run_all": "pipeline.run",
    "stream": "pipeline.stream",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flicker' has no attribute {name!r}")
    return getattr(import_module(f"flicker.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
