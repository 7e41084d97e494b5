"""Poses from films, on ordinary CPUs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flicker.version import __version__ as __version__

if TYPE_CHECKING:
    from flicker.analysis.search import Moment, find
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
    "Detections",
    "Detector",
    "FlickerError",
    "Moment",
    "Movement",
    "Outcome",
    "Place",
    "PoseEstimator",
    "Poses",
    "Results",
    "Skeleton",
    "draw",
    "find",
    "open_results",
    "run",
    "run_all",
    "stream",
]

# A name is imported on first use, so that `flicker --help` doesn't wait for numba.
_HOMES = {
    "JOINT_NAMES": "skeleton",
    "Detections": "detection",
    "Detector": "detection",
    "FlickerError": "errors",
    "Moment": "analysis.search",
    "Movement": "results.movements",
    "Outcome": "pipeline.job",
    "Place": "detection",
    "PoseEstimator": "estimation.estimator",
    "Poses": "poses",
    "Results": "results",
    "Skeleton": "skeleton",
    "draw": "rendering.drawing",
    "find": "analysis.search",
    "open_results": "results",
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
