"""What every kind of pose model offers. The kinds are in `parsers/`."""

from __future__ import annotations

from typing import ClassVar, Protocol, runtime_checkable

from flicker.detection.builtin import TorsoDetector
from flicker.estimation.clip import Clip
from flicker.estimation.pose import Pose
from flicker.features.crop import Grid
from flicker.features.pyramid import Pyramid
from flicker.modec.model import Modec
from flicker.poses import Torso
from flicker.skeleton import Skeleton


class Parser(Protocol):
    """A model that is set up to run."""

    def parse(self, picture: Pyramid, torso: Torso) -> Pose:
        """The pose of the person with this torso."""
        ...

    def parse_any_way_up(self, picture: Pyramid, torso: Torso) -> Pose:
        """As `parse`, for a torso whose direction is unknown."""
        ...

    def find(self, clip: Clip, detector: TorsoDetector) -> list[list[Pose]]:
        """Each frame's people, found with the built-in detector."""
        ...

    def warm_up(self) -> None:
        """Compile or load all the kernels that parsing may need."""
        ...


@runtime_checkable
class Model(Protocol):
    """The contents of a model file: a frozen dataclass of arrays."""

    #: The name that files store for this class.
    KIND: ClassVar[str]

    @property
    def skeleton(self) -> Skeleton:
        """The joints that it finds."""
        ...

    @property
    def grid(self) -> Grid:
        """How it frames a person."""
        ...

    @property
    def modec(self) -> Modec:
        """Its MODEC of the arms."""
        ...

    def parser(
        self, refine: bool = True, alpha: float | None = None, cascade: bool = True
    ) -> Parser:
        """Set the model up to run. The arguments are those of `PoseEstimator`."""
        ...
