"""Which person each labeller has open: a file a labeller, shared by all servers of a dataset."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from flicker.annotation.labels import key_of
from flicker.errors import FlickerError
from flicker.files import lock

#: A lease expires this long after its labeller's last action.
LEASE_SECONDS = 600
_LOCK_TIMEOUT_SECONDS, _LOCK_RETRY_SECONDS = 20, 0.005


class Lease(NamedTuple):
    """A labeller, the person on their screen if there is one, and whether they are still there."""

    labeller: str
    person: int | None
    active: bool


class Leases:
    """The leases in a folder. Read and write them only while `locked`.

    A dataset that can't be written has no leases, so that it can still be looked at.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait until no other server is handing out people or saving labels."""
        deadline, file = time.monotonic() + _LOCK_TIMEOUT_SECONDS, None
        with ExitStack() as stack:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context((self._folder / "lock").open("ab"))
            while file and not lock(file.fileno()):
                if time.monotonic() > deadline:
                    raise FlickerError("another `flicker dataset review` of this dataset is stuck")
                time.sleep(_LOCK_RETRY_SECONDS)
            yield

    def read(self) -> dict[str, Lease]:
        """Every labeller's lease, by their key."""
        leases = {}
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValueError, TypeError):  # its server was killed while writing
                active = time.time() - path.stat().st_mtime < LEASE_SECONDS
                labeller, person = json.loads(path.read_bytes())
                leases[path.stem] = Lease(labeller, person, active)
        return leases

    def take(self, labeller: str, person: int | None) -> None:
        """Start or renew a labeller's lease, which replaces their previous one."""
        with suppress(OSError):
            self._path(labeller).write_text(json.dumps([labeller, person]), encoding="utf-8")

    def expire(self, labeller: str, person: int | None) -> None:
        """End a labeller's lease now, unless it is on another person."""
        if (lease := self.read().get(key_of(labeller))) and lease.person == person:
            os.utime(self._path(labeller), (0, 0))

    def _path(self, labeller: str) -> Path:
        return self._folder / f"{key_of(labeller)}.json"
