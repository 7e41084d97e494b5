"""Choosing a dataset's skeleton and model, and the results whose people are posed again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from flicker.annotation.workspace import Workspace
from flicker.errors import FlickerError, UsageError
from flicker.estimation.estimator import PoseEstimator
from flicker.estimation.model_file import is_shipped, read_skeleton
from flicker.pipeline.settings import Settings
from flicker.results import Results
from flicker.skeleton import UPPER_BODY, Skeleton


class Posing:
    """Sets a workspace's `skeleton` and `model`, and poses people with that model.

    A new dataset takes them from `model`, or else from the results with the most joints. A dataset
    that has people keeps its skeleton.

    Args:
        model: The model that the user named, if any.
        results: The build's results files.
    """

    def __init__(self, workspace: Workspace, model: str | None, results: Sequence[Results]) -> None:
        self._workspace, self._named = workspace, model is not None
        if model is not None:
            if not workspace.people:
                workspace.skeleton = read_skeleton(model)
            elif missing := self._missing(read_skeleton(model)):
                raise UsageError(f"--model {model} doesn't find this dataset's {missing[0]}")
            workspace.model = _absolute(model)
        elif results and not workspace.people:
            richest = max(results, key=lambda each: len(each.skeleton))
            workspace.skeleton, workspace.model = (
                richest.skeleton,
                _absolute(richest.attrs["model"]),
            )

    def _missing(self, skeleton: Skeleton) -> list[str]:
        return [name for name in self._workspace.skeleton.names if name not in skeleton.names]

    def for_films(self, settings: Settings) -> Settings:
        """The settings for the films that have no results yet, with the right model."""
        if self._named or self._missing(UPPER_BODY):
            return replace(settings, model=self._workspace.model)
        return settings

    def is_needed(self, results: Results) -> bool:
        """Whether these results lack joints of the dataset, or aren't the named model's."""
        if missing := self._missing(results.skeleton):
            try:
                usable = not self._missing(self.estimator.skeleton)
            except FlickerError:
                usable = False
            if not usable:
                raise FlickerError(
                    f"{results.path}: lacks the dataset's {missing[0]}; name a --model with it"
                )
            return True
        return self._named and results.attrs["settings"].get("model_digest") != self.digest

    @cached_property
    def digest(self) -> str:
        """Identifies the model's weights."""
        return str(Settings(self._workspace.model).identity()["model_digest"])

    @cached_property
    def estimator(self) -> PoseEstimator:
        """The model, loaded on first use."""
        return PoseEstimator(self._workspace.model)


def _absolute(model: str) -> str:
    """A model's name or path, in a form that works from any folder."""
    return model if is_shipped(model) else str(Path(model).absolute())
