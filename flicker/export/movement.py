"""The netCDF file in which the `movement` package stores a dataset of poses.

Unlike the SLEAP and DeepLabCut formats, it holds each frame's time. A netCDF-4 file is an HDF5 file
whose axes are dimension scales, so h5py can write it.
"""

from __future__ import annotations

from pathlib import Path

import h5py
import numpy as np

from flicker.export.subset import Subset, blocks, numbered
from flicker.poses import Array

#: The version of the file's variables.
FORMAT_VERSION = 1


def save_movement(film: Subset, path: Path) -> None:
    """Write a time step for each processed frame, with NaN where an individual is not seen."""
    people, (labels, individuals) = film.people, numbered(film.individuals(), film.people["track"])
    joints = np.where(film.is_wanted(people["confidence"])[..., None], people["joints"], np.nan)
    variables = {
        "position": (joints.swapaxes(1, 2), ("space", "keypoints")),
        "confidence": (people["confidence"], ("keypoints",)),
        "track": (people["track"].astype(float), ()),
    }
    with path.open("w+b") as stream, h5py.File(stream, "w", track_order=True) as file:
        file.attrs.update(source_software="flicker", ds_type="poses", time_unit="seconds")
        file.attrs.update(fps=film.frame_rate, flicker_format=FORMAT_VERSION)
        _write_axes(file, film, labels or ["nobody"])  # netCDF has no fixed axis of length 0
        for name, (values, inner_axes) in variables.items():
            table = _new_variable(file, name, ("time", *inner_axes, "individuals"), values.dtype)
            _fill(table, values, people["row"], individuals)
        _new_variable(file, "frame", ("time",), np.dtype("i8"))[:] = film.frames["index"]


def _write_axes(file: h5py.File, film: Subset, labels: list[str]) -> None:
    file.create_dataset("time", data=film.frames["time"]).make_scale("time")
    texts = {"space": ["x", "y"], "keypoints": film.skeleton.names, "individuals": labels}
    for name, values in texts.items():
        file.create_dataset(name, data=np.array(values, h5py.string_dtype())).make_scale(name)


def _new_variable(
    file: h5py.File, name: str, axes: tuple[str, ...], dtype: np.dtype[np.generic]
) -> h5py.Dataset:
    shape = tuple(len(file[axis]) for axis in axes)
    variable = file.create_dataset(name, shape, dtype, compression="gzip")
    for dimension, axis in zip(variable.dims, axes, strict=True):
        dimension.attach_scale(file[axis])
    return variable


def _fill(table: h5py.Dataset, values: Array, frame_rows: Array, individuals: Array) -> None:
    """Put each person's values at their time and individual, a block of frames at a time."""
    for frames in blocks(len(table)):
        people = slice(*frame_rows.searchsorted([frames.start, frames.stop]))
        block = np.full((frames.stop - frames.start, *table.shape[1:]), np.nan, table.dtype)
        block[frame_rows[people] - frames.start, ..., individuals[people]] = values[people]
        table[frames] = block
