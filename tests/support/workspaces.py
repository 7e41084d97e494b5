"""Built datasets of other skeletons, and a stand-in for a model that finds their joints."""

from dataclasses import replace

import numpy as np

from flicker.annotation.merging.publishing import publish
from flicker.poses import Poses, box_centre, box_height
from tests.support.datasets import WHOLE, write_workspace


def write_wide_workspace(folder, skeleton, count=4):
    """As `write_workspace`, with more joints. The last two are below the frame, and unseen."""
    workspace = write_workspace(folder, count)
    workspace.skeleton, joints = skeleton, WHOLE[: len(skeleton)].astype(float)
    joints[-2:, 1] = 300
    for number, person in workspace.people.items():
        confidence = np.where(joints[:, 1] < 160, person.confidence[0], 0)
        workspace.people[number] = replace(
            person, joints=joints, confidence=confidence, skeleton=skeleton
        )
    workspace.save()
    publish(workspace)
    return workspace


class StandIn:
    """Fits one standing pose to each torso, and remembers the torsos."""

    def __init__(self, skeleton):
        self.skeleton, self.torsos = skeleton, []

    def __call__(self, picture, torsos, angles):
        self.torsos += list(torsos)
        torsos = np.array(torsos)
        pose = (WHOLE[: len(self.skeleton)] - (100, 90)) / 60
        joints = box_centre(torsos)[:, None] + box_height(torsos)[:, None, None] * pose
        poses = Poses.blank(len(torsos), self.skeleton)
        return replace(poses, joints=joints, confidence=np.ones(joints.shape[:2]), torso=torsos)
