"""Converting the arrays of model files of versions 1 and 2 to the current version.

Those versions stated no kind, skeleton, architecture, outputs or calibration. What they left
unsaid is filled in here with the values that their releases used.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from flicker.estimation.verification import Calibration
from flicker.poses import Array
from flicker.records import flatten
from flicker.skeleton import UPPER_BODY

#: Old beginnings of names, and the new ones.
_RENAMED = {
    "refiner/cues/": "arm_features/",
    "refiner/readout/": "refined_readout/",
    "refiner/combination/facing": "refiner/facing",
    "refiner/combination/leashes": "refiner/combination/windows",
    "refiner/unsure": "min_doubt",
    "modec/presence": "presence",
    "cascade/parts/": "cascade/scorer/",
    "channels/onnx": "trainable/onnx",
}
_VERSION_2_CALIBRATION = Calibration(
    weight=0.45,
    neutral=2.8,
    trusted=0.65,
    max_penalty=0.7,
    refuting=-1.0,
    max_shift=0.22,
    max_zoom=0.22,
    max_tilt=0.35,
)


def converted(old: Mapping[str, Array], version: int) -> dict[str, Array]:
    """The same model under the current names."""
    # Where parts score the modes, the linear scorer is only a starting point for training.
    replaced = "cascade/scorer/" if "cascade/parts/filters" in old else None
    arrays = {_new_name(name): a for name, a in old.items() if not (replaced and replaced in name)}
    stated: dict[str, Any] = {"kind": "hog", "skeleton": UPPER_BODY}
    if "channels/onnx" in old:
        cascade = {name: old[f"cascade/scorer/{name}"] for name in ("weights", "biases")}
        stated |= {"trainable": {"cascade": cascade}, **_network(old, version)}
    return arrays | flatten(stated)


def _new_name(name: str) -> str:
    old = next((each for each in _RENAMED if name.startswith(each)), None)
    return name if old is None else _RENAMED[old] + name.removeprefix(old)


def _network(old: Mapping[str, Array], version: int) -> dict[str, Any]:
    """The kind, the network and the calibration of a model on learned channels."""
    onnx, outputs = old.get("channels/quantised", old["channels/onnx"]), ("maps", "fine")
    if "channels/decoder" not in old:
        network = {"architecture": f"unet-{version}", "network": {"onnx": onnx, "outputs": outputs}}
        return {"kind": "channels", "network": network}
    network = {
        "architecture": "verifying-unet",
        "encoder": {"onnx": onnx, "outputs": ("verdict", *(f"skip{n}" for n in range(4)))},
        "decoder": {"onnx": old["channels/decoder"], "outputs": outputs},
    }
    return {"kind": "verifying", "network": network, "calibration": _VERSION_2_CALIBRATION}
