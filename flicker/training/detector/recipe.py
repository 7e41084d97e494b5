"""The `detector` recipe: train the network, then choose its threshold."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import onnx

from flicker.datasets import Dataset, Split, load_negatives
from flicker.detection import DEFAULT_DETECTOR
from flicker.detection.builtin import TorsoDetector
from flicker.detection.weights import FORMAT, FORMAT_VERSION, SHIPPED_DETECTOR
from flicker.errors import UsageError
from flicker.files import check_output, protect_inputs, writing
from flicker.pictures import read_picture
from flicker.poses import Array
from flicker.training.checkpoint import Checkpoint, fingerprint
from flicker.training.detector.fit import fit_network
from flicker.training.detector.network import FLOATS, export
from flicker.training.detector.samples import Sampler
from flicker.training.networks.quantising import quantise
from flicker.training.people import training_parts
from flicker.training.scenes import SceneFile, scene_files
from flicker.training.threads import in_threads

#: The false positives per picture that the threshold allows on the validation negatives.
_FALSE_PEOPLE = 0.035
#: The range of the threshold.
_LOWEST, _HIGHEST = 0.4, 0.7
_STEPS, _FINE_TUNING_STEPS = 14_000, 400


@dataclass(frozen=True)
class DetectorSettings:
    """How to fit the detector.

    Attributes:
        start: `builtin`, or the path of a detector to fine-tune.
        relearn: Whether to train `start` at nearly the full rate.
    """

    steps: int | None = None
    start: str | None = None
    relearn: bool = False
    seed: int = 0


def train_detector(
    datasets: Sequence[Dataset],
    negatives: Path | None,
    output: Path,
    settings: DetectorSettings,
    *,
    overwrite: bool = False,
    progress: bool = False,
) -> float:
    """Fit the detector and write it. Returns its threshold. The same call resumes a stopped one."""
    if output.suffix.lower() != ".onnx":
        raise UsageError(f"{output}: a detector's name must end in .onnx")
    if negatives is None and settings.start is None:
        raise UsageError("the detector needs --negatives, a folder of pictures without people")
    start, threshold = None, _HIGHEST
    if settings.start:
        path = SHIPPED_DETECTOR if settings.start == DEFAULT_DETECTOR else Path(settings.start)
        protect_inputs(output, path)
        threshold, start = TorsoDetector(path).threshold, path.read_bytes()
    check_output(output, overwrite=overwrite)
    train, _ = training_parts(datasets)
    empty = load_negatives(negatives, Split.TRAIN) if negatives else []
    checkpoint = Checkpoint(
        output, fingerprint((settings, start and crc32(start)), datasets, empty)
    )
    files = scene_files(train, empty)
    sampler = Sampler(list(in_threads(SceneFile.load, files, "pictures", progress)))
    steps = settings.steps or (_FINE_TUNING_STEPS if start and not settings.relearn else _STEPS)
    network = fit_network(
        sampler, start, settings.relearn, steps, settings.seed, checkpoint, progress
    )
    file, floats = export(network)
    file = quantise(file, lambda rng: sampler.draw(rng)[0])
    if negatives:
        threshold = choose_threshold(file, load_negatives(negatives, Split.VALIDATION))
    with writing(output, overwrite=overwrite) as partial:
        partial.write_bytes(_described(file, threshold, floats))
    checkpoint.discard()
    return threshold


def choose_threshold(file: bytes, negatives: Sequence[Path]) -> float:
    """The lowest threshold in the allowed range that gives few false positives on the negatives.

    Each picture is used in six mirrored and zoomed views, since false positives are rare.
    """
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder) / "detector.onnx"
        weights.write_bytes(_described(file, _LOWEST, {}))
        detector = TorsoDetector(weights)
    trials = [
        detector.detect(view).scores for path in negatives for view in _views(read_picture(path))
    ]
    return rarely_exceeded(trials)


def rarely_exceeded(trials: Sequence[Array]) -> float:
    """The lowest threshold, rounded up to 0.01, with at most `_FALSE_PEOPLE` scores per trial."""
    scores = np.sort(np.concatenate([*trials, np.full(len(trials) + 1, _LOWEST)]))[::-1]
    return float(min(np.ceil(100 * scores[int(_FALSE_PEOPLE * len(trials))]) / 100, _HIGHEST))


def _views(picture: Array) -> list[Array]:
    height, width = picture.shape[0] // 4, picture.shape[1] // 4
    zooms = [picture, picture[height:, width:], picture[: -height or None, : -width or None]]
    return zooms + [zoom[:, ::-1] for zoom in zooms]


def _described(file: bytes, threshold: float, floats: dict[str, Array]) -> bytes:
    """The ONNX file with its format, its threshold and the float weights added."""
    properties = {"format": FORMAT, "format_version": FORMAT_VERSION, "threshold": threshold}
    model = onnx.load_from_string(file)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, FLOATS + name) for name, array in floats.items()
    )
    onnx.helper.set_model_props(model, {key: str(value) for key, value in properties.items()})
    return bytes(model.SerializeToString())
