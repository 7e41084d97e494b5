"""Posing everyone whom a detector reports, without verifying or following them."""

from __future__ import annotations

from functools import partial

from flicker.detection import Detections
from flicker.detection.calling import TorsoFinder
from flicker.errors import FlickerError
from flicker.estimation.clip import Clip
from flicker.estimation.interpolation import torsos_through
from flicker.estimation.model import Parser
from flicker.estimation.pose import Pose
from flicker.poses import Torso


def detect_and_parse(clip: Clip, finder: TorsoFinder, parser: Parser) -> list[list[Pose]]:
    """Each frame's people. The detector skips the frames whose torsos can be interpolated."""
    detect = partial(_detect, clip, finder)
    torsos = torsos_through(clip.times, clip.abrupt, detect, finder.interpolate_seconds)
    return [parse_torsos(clip, at, found, parser) for at, found in enumerate(torsos)]


def parse_torsos(clip: Clip, at: int, torsos: Detections, parser: Parser) -> list[Pose]:
    """A pose for each of a frame's torsos. A torso without a direction gets its pose's."""
    poses = []
    for row, box in enumerate(torsos.boxes):
        if torsos.angles is None:
            pose = clip.parse(at, parser.parse_any_way_up, Torso.of_box(box))
            pose.angle = 0.0 if pose.fits_poorly else pose.torso.angle
        else:
            pose = clip.parse(at, parser.parse, Torso.of_box(box, torsos.angles[row]))
            pose.angle = torsos.angles[row]
        pose.box, pose.score = box, torsos.scores[row]
        poses.append(pose)
    return poses


def _detect(clip: Clip, finder: TorsoFinder, at: int) -> Detections:
    place = clip.places[at]
    try:
        return clip.detect(at, lambda picture: finder(picture.picture, place))
    except FlickerError as error:
        if place is None:
            raise
        raise FlickerError(f"frame {place.frame}: {error}") from error
