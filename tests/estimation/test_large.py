"""`large`, with the shipped weights, from one picture to every command."""

import csv
import json
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import flicker
from flicker.datasets import Split, load_dataset
from flicker.estimation.model_file import load_model
from flicker.estimation.parsers.transformer import Rescoring
from flicker.estimation.second_look import better_framing
from flicker.evaluation.metrics import Comparison
from flicker.evaluation.predictors import by_model
from flicker.features.pyramid import Pyramid
from flicker.features.transformer import GRID, TransformerPatch
from flicker.modec.decoding import Estimate
from flicker.poses import Torso
from flicker.skeleton import ELBOWS, NOSE, UPPER_BODY, WHOLE_BODY, WRISTS
from flicker.video.sample import sample_pictures
from tests.support.commands import call
from tests.support.datasets import WHOLE

ASTRONAUT, LEGS = skimage.data.astronaut(), slice(13, 17)


@pytest.fixture(scope="module")
def model():
    return load_model("large")


@pytest.fixture(scope="module")
def results(sample):
    return flicker.run(sample, sample.with_name("large.poses.h5"), model="large", workers=0)


def test_legs_outside_the_picture_have_no_confidence(model):
    poses = flicker.PoseEstimator(model)(ASTRONAUT)
    assert (len(poses), poses.skeleton) == (1, WHOLE_BODY)
    assert np.linalg.norm(poses.joints[0, NOSE] - [224, 125]) < 15
    assert np.isfinite(poses.joints).all()
    assert poses.confidence[0, LEGS].tolist() == [0] * 4


def test_it_beats_default_on_held_out_films(model, data):
    people = load_dataset(data / "flic").part(Split.VALIDATION)
    people = replace(people, people=people.people[::6])

    def accuracy(estimator):
        converted = people.with_skeleton(estimator.skeleton)
        found = by_model(converted, estimator, detect=False, progress=False)
        return Comparison.of(found.joints, converted.joints, swap=False).auc(ELBOWS + WRISTS)

    assert accuracy(flicker.PoseEstimator(model)) > accuracy(flicker.PoseEstimator()) + 1


def test_it_finds_the_legs_of_people_at_full_length(model, data):
    film = data / "clips" / "portrait_two_people.mp4"
    poses = flicker.run(film, "a.h5", model="large", end=0.1, workers=0).at(0)
    tallest = np.argsort(poses.torso[:, 1] - poses.torso[:, 3])[:2]
    heights = poses.joints[tallest][:, [6, 7, 13, 14, 15, 16], 1].reshape(2, 3, 2)
    assert (np.diff(heights, axis=1) > 0).all()
    assert poses.confidence[tallest, LEGS].min() > 0.3


def test_the_mean_with_a_mirrored_pass_is_the_same_in_a_mirror(model):
    one, other = (
        model.network.with_mirror_image(
            model.network.cut(Pyramid.of(image), GRID.around(Torso(x, 355, 270))),
            WHOLE_BODY.mirrored,
        )
        for image, x in ((ASTRONAUT, 215), (np.ascontiguousarray(ASTRONAUT[:, ::-1]), 511 - 215))
    )
    assert abs(one.sides - other.sides[::-1]).mean() < 0.05 * abs(one.sides).mean()
    assert abs(one.detail - other.detail[WHOLE_BODY.mirrored, :, ::-1]).mean() < 0.01
    np.testing.assert_allclose(one.shows, other.shows[WHOLE_BODY.mirrored], atol=0.5)


def test_the_transformer_has_the_last_word_on_who_is_there(model):
    def people(bias):
        rescoring = Rescoring(model.rescoring.min_first, 0, 1, bias)
        return len(flicker.PoseEstimator(replace(model, rescoring=rescoring))(ASTRONAUT))

    assert (people(0), people(-30)) == (1, 0)


def test_a_crop_is_cut_again_for_a_person_who_is_askew_or_reaches_its_edge():
    def framing(torso, ankle=None, bottom=999):
        crop, joints = GRID.around(torso), WHOLE.copy()
        if ankle is not None:
            joints[15] = crop.to_pixels(np.array(ankle))
        patch = TransformerPatch(crop, None, None, None, np.ones(17), 0)
        shown = np.array([[-999, -999], [999, bottom]])
        return better_framing(Estimate(crop.to_cells(joints), np.ones((17, 2)), ()), patch, shown)

    true = Torso(100, 90, 60)
    assert framing(true) is None
    assert framing(true._replace(angle=2.0)) == pytest.approx(true)
    for ankle in ((15, 31), (5, 20)):
        assert framing(true, ankle).height > 70
    assert framing(true, (15, 31), bottom=200) is None


def test_a_stream_gives_the_whole_body_too():
    pictures = [np.asarray(picture) for picture in islice(sample_pictures(), 3)]
    found = [poses for _, poses in flicker.stream(pictures, model="large")]
    assert [(poses.skeleton, poses.joints.shape) for poses in found] == [
        (WHOLE_BODY, (1, 17, 2))
    ] * 3


def test_a_film_has_one_track_a_person(results):
    assert (results.skeleton, results.people.joints.shape) == (WHOLE_BODY, (48, 17, 2))
    assert len(set(results.people.track)) == 2


def test_a_shelf_of_both_skeletons_is_drawn_and_exported(results, sample_results):
    Path("shelf").mkdir()
    for each in (results, sample_results):
        shutil.copy(each.path, "shelf")
    assert call("render", "shelf/large.poses.h5", "--end=0.2", "-q").status == 0
    assert call("export", "shelf", "--to=csv", "-o", "all.csv").status == 0
    with Path("all.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 48 * (len(WHOLE_BODY) + len(UPPER_BODY))


def test_a_dataset_gets_its_first_labels_from_large(sample_results):
    reply = call(
        "dataset", "build", sample_results.path, "-o", "set", "--model=large", "--keep=all"
    )
    assert reply.status == 0, reply.err
    assert load_dataset(Path("set")).skeleton == WHOLE_BODY
    assert json.loads(call("dataset", "info", "set", "--model=large", "--json").out)["people"] > 0
