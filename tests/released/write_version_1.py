"""How the files in `version1/` were made. It runs only on commit ebb9b55, in an empty folder.

All pictures are from the sample film. The models are the shipped ones with most weights left out,
and the detector is a small network that has learnt the shipped one's answers on two frames.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from flicker.datasets.building import build, candidates, sources
from flicker.datasets.review.desk import Desk
from flicker.datasets.workspace import Workspace
from flicker.pipeline.model import Model, load_model, save_model
from flicker.training.layers import to_onnx
from flicker.training.quantising import quantise
from PIL import Image

import flicker
from flicker.datasets import load_dataset
from flicker.detection import builtin
from flicker.features.resample import resample
from flicker.records import flatten, restore
from flicker.training.detector.recipe import _described
from flicker.training.learned.network import ChannelNetwork, export
from flicker.video.sample import sample_pictures
from flicker.video.writer import write_video

torch.manual_seed(0)
PICTURES = [picture.resize((320, 240)) for picture in sample_pictures()]
Image.Image.save(PICTURES[0].quantize(128), "picture.png", optimize=True)
PICTURE = np.asarray(Image.open("picture.png").convert("RGB"))
TORSOS = [[60, 105, 175, 275], [150, 60, 210, 150]]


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


def sparse_channels():
    """The true architecture, with four random weights for each output channel."""
    network = ChannelNetwork()
    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d):
            rows = module.weight.data.zero_().view(len(module.weight), -1)
            places = torch.randint(rows.shape[1], (len(rows), 4))
            rows.scatter_(1, places, torch.randint(2, places.shape) - 0.5)
    channels = export(network, 128)
    crop = np.dstack([PICTURE[:128, 60:188], np.full((128, 128), 128)])
    with mock.patch("flicker.training.quantising._EXAMPLES", 2):
        small = quantise(channels.onnx.tobytes(), lambda _: crop)
    return replace(channels, quantised=np.frombuffer(small, np.uint8))


class Small(torch.nn.Sequential):
    def __init__(self):
        conv, relu = torch.nn.Conv2d, torch.nn.ReLU
        super().__init__(conv(3, 12, 8, 8), relu(), conv(12, 12, 5, 1, 4, 2), relu())
        self.extend([conv(12, 12, 3, 1, 1), relu(), conv(12, 4, 1)])

    def forward(self, pictures):
        return super().forward(pictures / 64 - 2)


def small_detector():
    box, size = np.array([0, 0, 320, 240]) - 0.5, builtin.thumbnail_size(np.array([320, 240]))
    inputs = np.stack([resample(each, box, *size) for each in (PICTURE, np.array(PICTURES[60]))])
    taught = torch.tensor(np.stack([builtin.TorsoDetector()._network(x)[0] for x in inputs]))
    network, near = Small(), taught[:, :1].sigmoid()
    optimiser = torch.optim.Adam(network.parameters(), 5e-3)
    for _ in range(400):
        maps = network(torch.tensor(inputs))
        loss = torch.nn.functional.binary_cross_entropy_with_logits(maps[:, :1], near)
        optimiser.zero_grad()
        (loss + (near * (maps - taught)[:, 1:] ** 2).mean()).backward()
        optimiser.step()
    axes = {"picture": {2: "height", 3: "width"}, "maps": {2: "rows", 3: "columns"}}
    example = torch.zeros(1, 3, 64, 64)
    return _described(to_onnx(network, example, output_names=["maps"], dynamic_axes=axes), 0.5)


def dataset():
    """Nobody in the sample passes the tests of `dataset build`, so they are switched off."""
    with (
        mock.patch.object(candidates, "flaw", return_value=None),
        mock.patch.object(candidates, "_LEAST_SHARPNESS", 0),
        mock.patch.object(sources, "distinct", lambda people, *_: list(range(len(people)))),
    ):
        build.build([Path("film.poses.h5")], Path("dataset"), 5)
    workspace = Workspace.open(Path("dataset"))
    desk = Desk(workspace, 2)
    for name, person, status, shift in [
        *(("Ada", 1, "accepted", 2), ("Zoë", 1, "accepted", 4)),
        *(("Ada", 2, "rejected", 0), ("Zoë", 4, "edited", 9)),
    ]:
        places = (workspace.people[person].joints + shift).tolist()
        joints = dict(zip(flicker.JOINT_NAMES, places, strict=True)) | {"left_wrist": None}
        reason = "blurred" * (status == "rejected")
        desk.save(name, person, {"status": status, "reason": reason, "joints": joints})
    places = (workspace.people[3].joints.clip(5, 230) + 3).round(1).ravel()
    columns = [f"{name}_{axis}" for name in flicker.JOINT_NAMES for axis in "xy"]
    Path("sheet.csv").write_text(f"person,{','.join(columns)}\n3,{','.join(map(str, places))}\n")
    command("dataset", "merge", "dataset", "sheet.csv")
    shutil.rmtree("dataset/.work")
    Path("sheet.csv").unlink()
    people = load_dataset(Path("dataset")).people
    return [{"image": p.picture.name, "origin": p.origin, "joints": p.joints} for p in people]


write_video(Path("film.mp4"), ((each, n / 24) for n, each in enumerate(PICTURES)), 24)
results = flicker.run("film.mp4", workers=0)
expected = {
    "results": {group: dict(getattr(results, group)) for group in ("frames", "people", "timings")},
    "dataset": dataset(),
    "torsos": TORSOS,
}
save_model(thinned(load_model("paper")), Path("paper.npz"))
save_model(thinned(replace(load_model("default"), channels=sparse_channels())), Path("default.npz"))
for name in ("paper", "default"):
    expected[name] = {
        kind: flicker.PoseEstimator(f"{name}.npz", kind == "refined")(PICTURE, TORSOS).columns()
        for kind in ("plain", "refined")
    }
Path("detector.onnx").write_bytes(small_detector())
expected["detector"] = vars(builtin.TorsoDetector(Path("detector.onnx")).detect(PICTURE))
Path("expected.json").write_text(json.dumps(expected, default=np.ndarray.tolist))
command("bench", "film.mp4", "--workers=1", "--seconds=3", "--no-compiling", "-qo", "bench.json")
