"""Finding detectors through the `flicker.detectors` entry points."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from importlib.metadata import EntryPoint, entry_points
from inspect import Parameter
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from flicker.detection.options import parameters_of, typed_options
from flicker.detection.protocol import Detector
from flicker.errors import FlickerError, UsageError, plugin_failures, reason
from flicker.files import StrPath

GROUP = "flicker.detectors"
DEFAULT_DETECTOR = "builtin"


def detector_names() -> list[str]:
    """The names of the installed detectors."""
    return sorted(entry_points(group=GROUP).names)


class Installed(NamedTuple):
    """An installed detector. `about` is its docstring's first line, or why it can't be loaded."""

    name: str
    package: str
    options: str
    about: str


def describe_detectors() -> list[Installed]:
    """The installed detectors. A broken one doesn't keep the others from being listed."""
    found = []
    for entry in entry_points(group=GROUP):
        try:
            factory = entry.load()
            options = ", ".join(parameters_of(factory))
            about = (factory.__doc__ or "").strip().partition("\n")[0]
        except (Exception, SystemExit) as error:  # a plugin can fail in any way
            options, about = "", f"broken: {reason(error)}"
        found.append(Installed(entry.name, entry.dist.name if entry.dist else "", options, about))
    return sorted(found)


def resolve(name: StrPath, options: Mapping[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
    """Check a detector's name and options. Returns its entry point's name, and typed options.

    The path of an `.onnx` file means the built-in detector with those weights.
    """
    if not isinstance(name, str | os.PathLike):
        raise UsageError(f"a detector is given by its name or its weights' path, not as {name!r}")
    if not (options is None or isinstance(options, Mapping)):
        raise UsageError(f"a detector's options must be a dictionary, not {options!r}")
    name, options = os.fspath(name), {str(key): value for key, value in (options or {}).items()}
    if name.lower().endswith(".onnx"):
        name, options["weights"] = DEFAULT_DETECTOR, name
    with _loading(name):
        return name, typed_options(name, _factory(name), options)


def load_detector(
    name: StrPath = DEFAULT_DETECTOR, options: Mapping[str, Any] | None = None
) -> Detector:
    """Create a detector from its name or its weights' path, and its options."""
    name, options = resolve(name, options)
    with _loading(name):
        detector = _factory(name)(**options)
    if not isinstance(detector, Detector):
        raise FlickerError(f"the detector {name!r} has no detect method")
    seconds = getattr(detector, "interpolate_seconds", None)
    if not (seconds is None or (isinstance(seconds, Real) and float(seconds) >= 0)):
        raise UsageError(f"interpolate_seconds must be 0 or more, not {seconds!r}")
    return detector


def describe_for_identity(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """What affects a detector's output besides its options: its version, defaults and files."""
    with _loading(name):
        factory, package = _factory(name), _entry(name).dist
        files = factory.files_read(**options) if hasattr(factory, "files_read") else []
        defaults = {key: each.default for key, each in parameters_of(factory).items()}
    return {
        "detector_version": package.version if package and name != DEFAULT_DETECTOR else None,
        "detector_defaults": {
            key: each for key, each in defaults.items() if each is not Parameter.empty
        },
        "detector_files": [Path(path) for path in files if os.path.isfile(path)],
    }


def check_films(name: str, options: Mapping[str, Any], films: Sequence[Path]) -> None:
    """Let a detector that has a `check_films` method refuse a run's films before work begins."""
    with _loading(name):
        if hasattr(factory := _factory(name), "check_films"):
            factory(**options).check_films(films)


def _factory(name: str) -> Callable[..., Any]:
    return _entry(name).load()


def _entry(name: str) -> EntryPoint:
    entries = entry_points(group=GROUP, name=name)
    if not entries:
        raise UsageError(f"there is no detector {name!r}; installed: {', '.join(detector_names())}")
    return entries[name]


def _loading(name: str) -> AbstractContextManager[None]:
    return plugin_failures(f"the detector {name!r} failed to load")
