"""Comparing the settings of a stored result with those of the current run."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from flicker.estimation.model_file import is_shipped
from flicker.pipeline.settings import Settings
from flicker.results import Results
from flicker.version import __version__

ANOTHER_FILM = "another film, or the film has changed"
_MEANINGS = {
    "film_digest": ANOTHER_FILM,
    "model_digest": "another model",
    "detector": "another detector",
    "detector_version": "another version of the detector",
    "detector_options": "other options or files of the detector",
    "detector_files": "other options or files of the detector",
    "builtin_digest": "other weights of the built-in detector",
}
#: Up to 0.2.0, results name the shipped detector's weights as if the user had given them.
_RELEASED_WEIGHTS = "aed0bf6cf3ed861ec573cbafae14fa27"
#: The defaults stand in for settings that an earlier release didn't store.
_defaults = cache(Settings)


def difference(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Describe the first difference between two `Settings.identity` values, or return None."""
    stored, wanted = _with_defaults(stored), _with_defaults(wanted)
    for key, value in wanted.items():
        if stored.get(key) != value:
            return _MEANINGS.get(key, f"other settings ({key} was {stored.get(key)}, not {value})")
    return None


def _with_defaults(identity: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in the detector's default options, so that giving a default changes nothing."""
    entries = dict(identity)
    if defaults := entries.pop("detector_defaults", None):
        entries["detector_options"] = defaults | entries["detector_options"]
    return entries


def difference_in_result(results: Results, settings: Settings) -> str | None:
    """Like `difference`, but ignores shipped weights and defaults that an upgrade changed."""
    stored, wanted = results.attrs["settings"], settings.identity()
    if results.attrs["flicker_version"] != __version__:
        upgraded = ["detector_version", "detector_defaults", "detector_files", "builtin_digest"]
        if is_shipped(settings.model) and results.attrs["model"] == settings.model:
            upgraded.append("model_digest")
        options = dict(stored["detector_options"])
        if options.get("weights") == _RELEASED_WEIGHTS != wanted["detector_options"].get("weights"):
            del options["weights"]
        stored = _defaults().identity() | stored | {"detector_options": options}
        stored |= {key: wanted[key] for key in upgraded}
    return difference(stored, wanted)
