"""What black and white, close-ups and smoothing do, on FLIC's people with altered frames."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import typer
from PIL import Image

import flicker
from benchmarks.tables import ARM_COLUMNS, arm_figures, print_table
from flicker.datasets import Person, Split, load_dataset
from flicker.evaluation.detection import match
from flicker.evaluation.metrics import Comparison
from flicker.pictures import read_picture
from flicker.poses import MIN_CONFIDENCE, Array, box_height, torso_of
from flicker.skeleton import ELBOWS, SHOULDERS, WRISTS
from flicker.video.writer import write_video

Options = dict[str, float]

_EVERY_FRAME = {"interpolate_seconds": 0.0}
_MODELS = ("default", "paper")
#: A clip's frames, those of them that are scored, its grain in grey levels and its pan in pixels.
_FRAMES, _SCORED, _GRAIN, _PAN = 16, slice(6, 10), 3.0, 4
_CLIPS = 60
_CUTS = ((0.1, False), (0.3, False), (0.1, True))


def main(flic: Path, split: Split = Split.TEST) -> None:
    """Print the tables."""
    people = load_dataset(flic).part(split).people
    rows = [_grey(people, model, refine) for model in _MODELS for refine in (False, True)]
    print_table("Black and white", ("", *ARM_COLUMNS), rows)
    rows = [(model, *cut, *_cut_off(people, model, *cut)) for model in _MODELS for cut in _CUTS]
    print_table(
        "Wrists cut off", ("", "by torsos", "by a bar", "wrists", f"% under {MIN_CONFIDENCE}"), rows
    )
    some = people[:: max(len(people) // _CLIPS, 1)]
    rows = [*_smoothing(some, "", {}), *_smoothing(some, ", all detected", _EVERY_FRAME)]
    print_table(f"Smoothing, {len(some)} people", ("", "jitter, % of torso", *ARM_COLUMNS), rows)


def _smoothing(
    people: Sequence[Person], label: str, options: Options
) -> Iterator[tuple[object, ...]]:
    (_, still), (labels, panned) = _clips(people, 0, options), _clips(people, _PAN, options)
    heights = box_height(torso_of(labels))[:, :1, None]
    for name in ("joints_raw", "joints"):
        steps = np.linalg.norm(np.diff(still[name][:, :, ELBOWS + WRISTS], axis=1), axis=-1)
        poses = (np.concatenate(each) for each in (panned[name], labels))
        jitter = f"{100 * np.nanmean(steps / heights):.2f}"
        yield name + label, jitter, *arm_figures(Comparison.of(*poses))


def _grey(people: Sequence[Person], model: str, refine: bool) -> tuple[object, ...]:
    estimator, joints = flicker.PoseEstimator(model, refine), []
    for person in people:
        grey = Image.fromarray(read_picture(person.picture)).convert("L").convert("RGB")
        joints.append(estimator(np.asarray(grey), [person.torso]).joints[0])
    compared = Comparison.of(np.stack(joints), np.stack([person.joints for person in people]))
    return model + ("" if refine else ", no armlets"), *arm_figures(compared)


def _cut_off(people: Sequence[Person], model: str, by: float, bar: bool) -> tuple[int, float]:
    """End or blacken each frame `by` torsos above the lower wrist, if the shoulders stay in."""
    estimator, confidences = flicker.PoseEstimator(model), []
    for person in people:
        ys, height = person.joints[:, 1], box_height(torso_of(person.joints))
        bottom = int(ys[WRISTS].max() - by * height)
        if bottom > ys[SHOULDERS].max() + 0.1 * height:
            picture = read_picture(person.picture).copy()
            picture[bottom:] = 0
            poses = estimator(picture if bar else picture[:bottom], [person.torso])
            confidences += poses.confidence[0, WRISTS][ys[WRISTS] >= bottom].tolist()
    return len(confidences), 100 * float(np.mean(np.array(confidences) < MIN_CONFIDENCE))


def _clips(people: Sequence[Person], pan: int, options: Options) -> tuple[Array, dict[str, Array]]:
    """Run a film with a shot of each person. Returns labels and joints, each N x F x 11 x 2."""
    rng, shifts = np.random.default_rng(0), pan * (np.arange(_FRAMES) - _FRAMES // 2)

    def frames(person: Person) -> list[Image.Image]:
        picture = read_picture(person.picture)
        grainy = (np.roll(picture, shift, 1) + _grain(picture, rng) for shift in shifts)
        return [Image.fromarray(frame.clip(0, 255).astype(np.uint8)) for frame in grainy]

    labels = np.stack([person.joints for person in people])[:, None].repeat(_FRAMES, 1)
    labels[..., 0] += shifts[:, None]
    found = {name: np.full_like(labels, np.nan) for name in ("joints_raw", "joints")}
    with tempfile.TemporaryDirectory() as folder:
        film, pictures = Path(folder) / "film.mp4", (f for p in people for f in frames(p))
        write_video(film, ((picture, n / 24) for n, picture in enumerate(pictures)), 24)
        results = flicker.run(film, folder, detector_options=options)
        for index, at in enumerate(np.ndindex(labels.shape[:2])):
            rows = results.rows_at(index)
            (row,) = match(labels[at][None], results.people["torso"][rows])
            for name in found if row >= 0 else ():
                found[name][at] = results.people[name][rows][row]
    return labels[:, _SCORED], {name: joints[:, _SCORED] for name, joints in found.items()}


def _grain(picture: Array, rng: np.random.Generator) -> Array:
    return _GRAIN * rng.standard_normal((*picture.shape[:2], 1), np.float32)


if __name__ == "__main__":
    typer.run(main)
