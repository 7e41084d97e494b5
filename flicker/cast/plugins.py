"""Finding describers through the `flicker.describers` entry points."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from flicker.cast.builtin import ClothesDescriber
from flicker.cast.protocol import Describer
from flicker.detection.options import split_options, typed_options
from flicker.errors import FlickerError, UsageError, plugin_failures
from flicker.files import file_digest
from flicker.version import __version__

GROUP = "flicker.describers"
BUILTIN = "builtin"
#: Options of these names change how vectors are grouped, and not the vectors.
_THRESHOLDS = "same_within", "different_beyond"


def describer_names() -> list[str]:
    """The names of the installed describers."""
    return sorted({BUILTIN, *entry_points(group=GROUP).names})


@dataclass(frozen=True)
class Choice:
    """A describer with its options, checked. It can be sent to a worker.

    Attributes:
        identity: All that its vectors depend on besides the views: its version, options and files.
    """

    name: str
    options: dict[str, Any]
    identity: str

    def load(self) -> Describer:
        """Create the describer."""
        with blaming(self.name):
            describer = _factory(self.name)[0](**self.options)
        if not isinstance(describer, Describer):
            needs = "describe, same_within and different_beyond"
            raise FlickerError(f"the describer {self.name!r} needs {needs}")
        return describer


def choose_describer(name: str = BUILTIN, options: Mapping[str, Any] | None = None) -> Choice:
    """Check a describer's name and options."""
    if not (options is None or isinstance(options, Mapping)):
        raise UsageError(f"a describer's options must be a dictionary, not {options!r}")
    if not isinstance(name, str) or name not in describer_names():
        raise UsageError(
            f"there is no describer {name!r}; installed: {', '.join(describer_names())}"
        )
    with blaming(name):
        factory, version = _factory(name)
        given = {str(key): value for key, value in (options or {}).items()}
        with _reworded_errors():
            typed = typed_options(name, factory, given)
        files = factory.files_read(**typed) if hasattr(factory, "files_read") else []
        digests = [file_digest(Path(path)) for path in files]
    # Where the files lie makes no difference, once their contents are known.
    stated = {
        key: value
        for key, value in typed.items()
        if key not in _THRESHOLDS and not (files and isinstance(value, Path))
    }
    return Choice(name, typed, json.dumps([version, stated, digests], default=str))


def split_describer_options(texts: Iterable[str] | None) -> dict[str, str]:
    """Parse options given as `KEY=VALUE` strings."""
    with _reworded_errors():
        return split_options(texts)


@contextmanager
def _reworded_errors() -> Iterator[None]:
    """Describers' options are read like detectors'. This rewords the errors."""
    try:
        yield
    except UsageError as error:
        raise UsageError(re.sub(r"(^the |needs --)detector", r"\1describer", str(error))) from None


def _factory(name: str) -> tuple[Callable[..., Any], str]:
    """What creates a describer, and its package's version."""
    if name == BUILTIN:
        return ClothesDescriber, __version__
    entry = entry_points(group=GROUP)[name]
    return entry.load(), entry.dist.version if entry.dist else ""


def blaming(name: str) -> AbstractContextManager[None]:
    """Report any failure of a describer as one line."""
    return plugin_failures(f"the describer {name!r} failed")
