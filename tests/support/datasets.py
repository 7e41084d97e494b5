"""Small labelled datasets."""

import json
import time

import numpy as np
from PIL import Image, ImageDraw

from flicker.annotation.labels import Label, Status, as_joints
from flicker.annotation.merging.publishing import publish
from flicker.annotation.workspace import FilmRecord, Instance, Workspace
from flicker.poses import torso_of
from flicker.skeleton import (
    COCO_JOINT_NAMES,
    LEFT_ARM,
    NOSE,
    RIGHT_ARM,
    UPPER_BODY,
    WHOLE_BODY,
    Skeleton,
)
from tests.support.films import scenery
from tests.support.models import STANDING

#: Where each of `WHOLE_BODY`'s joints is among COCO's.
IN_COCO = [COCO_JOINT_NAMES.index(name) for name in WHOLE_BODY.names]
#: `STANDING` with ears and legs.
WHOLE = np.vstack([STANDING, [[110, 35], [90, 35], [114, 138], [86, 138], [115, 156], [85, 156]]])
#: A made-up skeleton, with a joint of COCO's, and names that are neither lower case nor ASCII.
TAILED = Skeleton(
    (*UPPER_BODY.names, "Tail Tip", "left_knee", "left_föot", "right_föot"),
    (*UPPER_BODY.bones, (6, 11), (6, 12), (12, 13)),
    (*UPPER_BODY.mirror_pairs, (13, 14)),
)


def coco_document(poses, *, splits=True):
    """One person a picture, with both counted from 0, and split as COCO's own files are."""
    labels = []
    for number, pose in enumerate(poses):
        keypoints = np.zeros((17, 3))
        keypoints[IN_COCO[: len(pose)]] = np.nan_to_num(np.column_stack([pose, 2 + 0 * pose[:, 0]]))
        low, high = np.nanmin(pose, 0) - 10, np.nanmax(pose, 0) + 10
        labels.append(
            {
                "id": number,
                "image_id": number,
                "category_id": 1,
                "keypoints": keypoints.ravel().tolist(),
                "bbox": [*low, *(high - low)],
            }
        )
    images = [{"id": n, "file_name": f"{n}.png"} for n in range(len(poses))]
    for image in images * splits:
        image["split"] = {0: "test", 5: "test", 1: "validation"}.get(image["id"] % 10, "train")
    return {
        "images": images,
        "categories": [{"id": 1, "keypoints": COCO_JOINT_NAMES}],
        "annotations": labels,
    }


def write_puppets(folder, count, standing=STANDING):
    """Draw stick figures with their arms at random, and label them."""
    rng, poses = np.random.default_rng(0), np.repeat(standing[None], count, 0)
    (folder / "images").mkdir(parents=True)
    for number, pose in enumerate(poses):
        for (shoulder, elbow, wrist), outwards in ((LEFT_ARM, 1), (RIGHT_ARM, -1)):
            angles = np.cumsum([rng.uniform(0.2, 1.4), rng.uniform(-0.5, 1.5)])
            limbs = 30 * np.column_stack([outwards * np.sin(angles), np.cos(angles)])
            pose[[elbow, wrist]] = pose[shoulder] + np.cumsum(limbs, 0)
        picture = Image.fromarray(scenery(number, 200, 160) // 2)
        pen = ImageDraw.Draw(picture)
        for bone in UPPER_BODY.bones[:8] + WHOLE_BODY.bones[12:] * (len(pose) > len(UPPER_BODY)):
            pen.line(pose[list(bone)].ravel().tolist(), "#b0c0ff", 8)
        for joint, radius in ((NOSE, 13), (LEFT_ARM[2], 6), (RIGHT_ARM[2], 6)):
            pen.ellipse([*(pose[joint] - radius), *(pose[joint] + radius)], "#e0a080")
        picture.save(folder / "images" / f"{number}.png")
    (folder / "labels.json").write_text(json.dumps(coco_document(poses)))
    return folder


def write_workspace(folder, count=4):
    """A built dataset of one person an image. The model is least certain of the last."""
    workspace = Workspace(folder, {"film": FilmRecord("film.mp4", "digest", test_from=count - 1)})
    (folder / "images").mkdir(parents=True)
    for n in range(count):
        certainty, joints = np.full(len(STANDING), 0.9 - n / 1000), STANDING.astype(float)
        person = Instance("film", 10 * n, n, n, (200, 160), torso_of(joints), joints, certainty)
        workspace.people[n + 1] = person
        workspace.detections[person.image] = person.box[None]
        Image.fromarray(scenery(n, 200, 160)).save(workspace.picture(person))
    workspace.save()
    publish(workspace)
    return workspace


def label_of(person, labeller, joints, status=Status.ACCEPTED, reason="", skeleton=UPPER_BODY):
    named = as_joints(joints, skeleton)
    return Label(person, labeller, status, named, reason, "review", time.time())
