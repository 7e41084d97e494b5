"""How the files in `version2/` were made. It runs only on commit d39c6a6, in an empty folder.

The film is that of `version1/`. The networks have the shipped architectures, but
only a few channels of each layer are in use, so that the files compress well. Those channels have
learnt the shipped networks' answers on the sample film. The other weights are the shipped ones,
mostly set to zero.
"""

import copy
import gzip
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image
from torch import nn

import flicker
from flicker.annotation.review.session import ReviewSession
from flicker.annotation.workspace import Workspace
from flicker.datasets import load_dataset
from flicker.detection import builtin
from flicker.estimation import parser
from flicker.estimation.model import Model
from flicker.estimation.model_file import load_model, save_model
from flicker.features.learned import LearnedPatch
from flicker.features.pyramid import Pyramid
from flicker.poses import Torso
from flicker.records import flatten, restore
from flicker.training.detector import network as detector_network
from flicker.training.detector.recipe import _described
from flicker.training.learned import network as pose_network
from flicker.training.networks.layers import fold
from flicker.training.networks.quantising import quantise
from flicker.video.sample import sample_pictures

shutil.copy(Path(__file__).parent / "version1" / "film.mp4", "film.mp4")
torch.manual_seed(0)
RNG = np.random.default_rng(0)
FRAMES = [np.asarray(each.resize((320, 240))) for each in sample_pictures()]
Image.fromarray(FRAMES[60]).quantize(32).save("picture.png", optimize=True)
PICTURE = np.asarray(Image.open("picture.png").convert("RGB"))
MAN = Torso.of_box(flicker.PoseEstimator()(PICTURE).torso[0])
#: The channels in use in each hidden layer.
WIDTH = 12


def command(*arguments):
    subprocess.run([sys.executable, "-m", "flicker", *arguments], check=True)


def thinned(model):
    """The largest 2% of each large array, in few levels."""
    arrays = flatten(model)
    for key, values in arrays.items():
        if values.dtype == np.float32 and values.size > 10_000:
            least = np.quantile(np.abs(values), 0.98)
            arrays[key] = np.where(abs(values) > least, np.round(values / least) * least, 0)
    return restore(Model, arrays)


def narrowed(network):
    """A copy whose hidden layers have `WIDTH` channels."""
    network = copy.deepcopy(network)
    for name, old in list(network.named_modules()):
        if isinstance(old, nn.Conv2d):
            inputs, outputs = min(old.in_channels, WIDTH), old.out_channels
            shape = old.kernel_size, old.stride, old.padding
            new = nn.Conv2d(inputs, outputs if name == "head" else WIDTH, *shape)
        elif isinstance(old, nn.Linear) and name == "verifier.hidden":
            new = nn.Linear(16 * WIDTH, WIDTH)
        elif isinstance(old, nn.Linear):
            new = nn.Linear(WIDTH, old.out_features)
        elif isinstance(old, nn.BatchNorm2d):
            new = nn.BatchNorm2d(WIDTH)
        else:
            continue
        network.set_submodule(name, new)
    return network


def taught(network, inputs, loss, steps, batch):
    """The network with the weights of a narrow copy, trained on `loss(outputs, rows of inputs)`."""
    narrow = narrowed(network)
    optimiser = torch.optim.Adam(narrow.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=steps)
    inputs = torch.tensor(np.stack(inputs)).permute(0, 3, 1, 2)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (batch,))
        optimiser.zero_grad()
        loss(narrow(inputs[rows].float()), rows).backward()
        optimiser.step()
        schedule.step()
    fold(narrow)
    fold(network)
    for name, weights in network.state_dict().items():
        learnt = narrow.state_dict()[name]
        weights.zero_()[tuple(map(slice, learnt.shape))] = learnt
    return network


def near_the_man(spread):
    x, y, zoom, angle = RNG.normal(0, spread, 4)
    return Torso(MAN.x + x * MAN.height, MAN.y + y * MAN.height, MAN.height * np.exp(zoom), angle)


def small_channels(shipped):
    looks = []
    for number in range(240):
        torso = near_the_man(0.1 if number % 3 else 0.4)
        frame = PICTURE if number % 12 else FRAMES[RNG.integers(24, 48)]
        look = shipped.channels.cut(Pyramid.of(frame), shipped.grid.around(torso)).look
        looks.append(look.in_a_mirror() if number % 2 else look)
    answers = zip(*([*look.maps(), look.verdict] for look in looks), strict=True)
    answers = [torch.tensor(np.stack(each)) for each in answers]
    weights = (
        1 / answers[0].var(),
        0.2 / answers[1].var(),
        torch.tensor([0.1, *[9] * 5, *[0.1] * 12]),
    )

    parts = torch.tensor(shipped.cascade.parts.filters.T)

    def loss(outputs, rows):
        errors = ((ours - theirs[rows]) ** 2 for ours, theirs in zip(outputs, answers, strict=True))
        ours, theirs = (
            (maps.flatten(2, 3) @ parts).movedim(2, 1) for maps in (outputs[0], answers[0][rows])
        )
        peaks = nn.functional.cross_entropy(ours, theirs.softmax(1))
        return peaks + sum((w * error).mean() for w, error in zip(weights, errors, strict=True))

    crops = [look.pixels for look in looks]
    network = taught(pose_network.ChannelNetwork(), crops, loss, 900, 8)
    channels = pose_network.export(network, len(crops[0]))
    return pose_network.quantised(channels, lambda rng: crops[rng.integers(len(crops))])


def small_detector():
    torch.manual_seed(0)
    size = builtin.thumbnail_size(320, 240)
    inputs = [
        np.asarray(Image.fromarray(each).resize(size)) for each in (PICTURE, FRAMES[0], FRAMES[36])
    ]
    shipped = builtin.TorsoDetector()._network
    maps = [shipped(np.dstack([each, each[..., :1]]))[0] for each in inputs]
    maps = torch.tensor(np.stack(maps))

    def loss(outputs, rows):
        near = maps[rows, :1].sigmoid()
        placing = near * (outputs[:, 1:6] - maps[rows, 1:]) ** 2
        finding = nn.functional.binary_cross_entropy_with_logits(
            outputs[:, :1], near, 1 + 50 * near
        )
        return finding + 50 * placing.mean()

    network = taught(detector_network.TorsoNetwork(), inputs, loss, 300, 3)
    file, floats = detector_network.export(network)
    return _described(quantise(file, lambda rng: inputs[rng.integers(3)]), 0.5, floats)


def poses_of(name, torsos):
    """A model's answers, with and without armlets, for given torsos and for the whole picture."""
    estimators = {
        "plain": flicker.PoseEstimator(name, False),
        "refined": flicker.PoseEstimator(name),
    }
    return {
        kind: {"given": estimator(PICTURE, torsos).columns(), "found": estimator(PICTURE).columns()}
        for kind, estimator in estimators.items()
    }


def torsos_for_every_stage(name):
    """The man's torso, and one each that is realigned, cut wider, seen in a mirror and refined."""
    estimator, torsos = flicker.PoseEstimator(name), [np.round(MAN.box)]
    stages = [(parser, stage) for stage in ("verified_torso", "wider_crop", "refine")]
    for owner, stage in [*stages, (LearnedPatch, "with_mirror_image")]:
        answers = []

        def spy(*arguments, real=getattr(owner, stage), answers=answers):  # noqa: B008
            answers.append(real(*arguments))
            return answers[-1]

        with mock.patch.object(owner, stage, spy):
            for _ in range(1000):
                estimator(PICTURE, [box := np.round(near_the_man(0.3).box)])
                if any(answer is not None for answer in answers):
                    torsos.append(box)
                    break
            else:
                raise AssertionError(f"no torso reaches {stage}")
    return torsos


def dataset():
    """People who are accepted, corrected, disputed, settled, rejected, added and unreviewed."""
    options = ["--keep=all", "--allow=near-duplicate", "--every=12", "--min-size=9", "--workers=0"]
    command("dataset", "build", "film.poses.h5", "-o", "dataset", *options)
    workspace = Workspace.open(Path("dataset"))

    def save(session, name, person, status, shift):
        places = (session.workspace.people[person].joints + shift).tolist()
        joints = dict(zip(flicker.JOINT_NAMES, places, strict=True)) | {"left_wrist": None}
        reason = "blurred" * (status == "rejected")
        session.save(name, person, {"status": status, "reason": reason, "joints": joints}, None)

    session = ReviewSession(workspace, 2)
    added = session.add(1, [250, 60], [250, 140])
    for label in [
        *(("Ada", 1, "accepted", 2), ("Zoë", 1, "accepted", 90)),
        *(("Ada", 2, "rejected", 0), ("Zoë", 4, "edited", 9), ("Ada", added, "accepted", 1)),
    ]:
        save(session, *label)
    save(ReviewSession(workspace, settle=True), "Ada", 1, "accepted", 3)
    places = (workspace.people[3].joints.clip(5, 230) + 3).round(1).ravel()
    columns = [f"{name}_{axis}" for name in flicker.JOINT_NAMES for axis in "xy"]
    Path("sheet.csv").write_text(f"person,{','.join(columns)}\n3,{','.join(map(str, places))}\n")
    command("dataset", "merge", "dataset", "sheet.csv")
    shutil.rmtree("dataset/.work")
    Path("sheet.csv").unlink()
    people = load_dataset(Path("dataset")).people
    return [{"image": p.picture.name, "origin": p.origin, "joints": p.joints} for p in people]


results = flicker.run("film.mp4", workers=0, every=2)
expected = {
    "results": {group: dict(getattr(results, group)) for group in ("frames", "people", "timings")},
    "dataset": dataset(),
}
results.edit_tracks(names={0: "Zoë, host"}, drop=1)
default = load_model("default")
# The small network's peaks are broad. Armlets only refine sharp ones, which larger filters give.
default = replace(default, modec=replace(default.modec, filters=3 * default.modec.filters))
with mock.patch("flicker.training.networks.quantising._EXAMPLES", 8):
    save_model(thinned(replace(default, channels=small_channels(default))), Path("default.npz"))
    detector = small_detector()
save_model(thinned(load_model("paper")), Path("paper.npz"))
expected["torsos"] = torsos_for_every_stage("default.npz")
expected |= {name: poses_of(f"{name}.npz", expected["torsos"]) for name in ("paper", "default")}
assert expected["default"]["refined"]["found"]["score"].size
Path("detector.onnx").write_bytes(detector)
expected["detector"] = vars(builtin.TorsoDetector(Path("detector.onnx")).detect(PICTURE))
assert len(expected["detector"]["scores"])
Path("detector.onnx.gz").write_bytes(gzip.compress(detector))
Path("expected.json").write_text(json.dumps(expected, default=np.ndarray.tolist))
for name in ("film.mp4", "detector.onnx"):
    Path(name).unlink()
