"""Detector plugins with known answers and known faults."""

import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np

from flicker import Detections

_NAMES = ("Squares", "Deadly", "Raising", "Wrong", "Missing", "Unruly")


def install_plugins(folder):
    """Lay this module out as an installed package with entry points."""
    shutil.copy(__file__, folder / "flicker_test_plugins.py")
    info = folder / "flicker_test_plugins-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: test-plugins\nVersion: 1.0\n")
    entries = "".join(f"{name.lower()} = flicker_test_plugins:{name}\n" for name in _NAMES)
    (info / "entry_points.txt").write_text(f"[flicker.detectors]\n{entries}")
    return Path(folder)


class Squares:
    """Takes the pure red and the pure green patch for torsos."""

    def __init__(self, interpolate_seconds=0.0):
        self.interpolate_seconds = interpolate_seconds

    def detect(self, image):
        boxes = []
        for channel in (0, 1):
            lead = image[..., channel].astype(int) - np.delete(image, channel, 2).max(2)
            rows, columns = np.nonzero(lead > 150)
            if len(rows) > 20:
                boxes.append([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        return Detections(boxes, [0.9] * len(boxes))


class Deadly(Squares):
    """Kills its process on a frame whose top-left corner is blue."""

    def detect(self, image):
        red, _, blue = image[2, 2].tolist()
        if blue - red > 150:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().detect(image)


class Unruly:
    """Misbehaves on pictures whose first pixel is black."""

    interpolate_seconds = None

    def __init__(self, how: str = "", sizes: list[int] = (20, 30)):
        self.how, self.sizes = how, sizes
        print("loading")

    def detect(self, image):
        found = Detections([[40, 40, 40 + self.sizes[0], 40 + self.sizes[1]]], [0.9])
        if not image[0, 0].any():
            if self.how == "exit":
                sys.exit(0)
            elif self.how == "nan":
                found.scores[0] = np.nan
            elif self.how == "narrow":
                found.boxes[0, 2] = 40.001
            elif self.how == "print":
                print("from Python")
                os.write(1, b"from C\n")
        return found


class Raising:
    def detect(self, image):
        raise RuntimeError("out of\nluck")


class Wrong:
    def detect(self, image):
        return [[0, 0, 10, 10]]
