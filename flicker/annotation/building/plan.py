"""The options that decide which people a build keeps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from flicker.errors import UsageError


class Keep(StrEnum):
    """Those whom FLIC would have kept, everyone, or those whom the model finds hardest."""

    FLIC = "flic"
    ALL = "all"
    HARD = "hard"


FLIC_FILTERS = ("unsure", "truncated", "non-frontal", "occluded", "blurred")
FILTERS = (*FLIC_FILTERS, "tiny", "near-duplicate")
#: The smallest torso for `Keep.FLIC`, in pixels and in frame heights, and otherwise in pixels.
_FLIC_PIXELS, _FLIC_SHARE, _MIN_PIXELS = 50, 0.1, 20


@dataclass(frozen=True)
class Plan:
    """The options of `flicker dataset build`.

    Attributes:
        allow: The `FILTERS` that are switched off.
        every: The step between the frames that are looked at.
        min_size: The least height of a torso in pixels, if not the default.
        limit: The most people from the build's films, including those already in the dataset.
    """

    keep: Keep = Keep.FLIC
    allow: frozenset[str] = frozenset()
    every: int = 10
    min_size: int | None = None
    limit: int = 5000
    test_share: float = 0.2
    validation_share: float = 0.1

    def __post_init__(self) -> None:
        if unknown := sorted(self.allow - set(FILTERS)):
            raise UsageError(f"--allow takes {', '.join(FILTERS)}; not {unknown[0]!r}")
        shares = self.test_share, self.validation_share
        if not (min(shares) >= 0 and sum(shares) <= 1):
            raise UsageError("--test-share and --validation-share must be from 0 to 1 together")

    def drops(self, name: str) -> bool:
        """Whether one of the `FILTERS` is on."""
        return name not in self.allow and (self.keep is Keep.FLIC or name not in FLIC_FILTERS)

    def smallest_torso(self, frame_height: int) -> float:
        """The least height of a torso in pixels, in frames of this height."""
        flic = max(_FLIC_PIXELS, _FLIC_SHARE * frame_height)
        return self.min_size or (flic if self.keep is Keep.FLIC else _MIN_PIXELS)


def options_to_keep_more(left_out: Mapping[str, int]) -> dict[str, int]:
    """The options that would keep people who were left out, with how many at most, most first."""
    remedies = {name: f"--allow {name}" for name in FILTERS}
    remedies |= {"tiny": "a lower --min-size", "over the limit": "a higher --limit"}
    found = Counter({remedies[name]: n for name, n in left_out.items() if name in remedies})
    everyone = Counter({"--keep all": sum(left_out.get(n, 0) for n in (*FLIC_FILTERS, "easy"))})
    return dict((everyone + found).most_common())
