import itertools
import pickle

import numpy as np
import pytest
import skimage.data
from PIL import Image

import flicker
from flicker.video.source import open_source


def test_a_stream_gives_what_a_run_does(sample):
    with open_source(sample) as film:
        pictures = [frame.picture() for frame in itertools.islice(film.frames(), 8, 56, 2)]
    first, *others = map(Image.fromarray, pictures)
    first.save("film.png", save_all=True, append_images=others, duration=125, compress_level=0)
    results, reused = flicker.run("film.png", workers=0), np.empty_like(pictures[0])
    frames = (np.copyto(reused, picture) or reused for picture in pictures)
    streamed = list(flicker.stream(frames, fps=8))
    assert [index for index, _ in streamed] == results.frames["index"].tolist()
    assert {track for _, poses in streamed for track in poses.track} == {0, 1}
    for index, poses in streamed:
        for name, column in results.at(index).columns().items():
            np.testing.assert_allclose(getattr(poses, name), column, atol=0.01, err_msg=name)


@pytest.mark.parametrize("fps", [0.2, 5, 30])
def test_the_delay_is_bounded(fps):
    read = []
    endless = (read.append(n) or np.zeros((16, 16, 3), np.uint8) for n in itertools.count())
    for index, _ in itertools.islice(flicker.stream(endless, fps), 80):
        assert len(read) <= index + 8 * fps + 51


@pytest.mark.parametrize(
    "arguments", [{"fps": 0}, {"fps": "25"}, {"frames": "a.mp4"}, {"frames": [3]}, {"every": 2}]
)
def test_wrong_arguments_are_named(arguments):
    with pytest.raises(flicker.FlickerError):
        list(flicker.stream(**{"frames": []} | arguments))


def test_an_estimator_and_its_poses_can_be_pickled():
    estimator, picture = flicker.PoseEstimator(refine=False), skimage.data.astronaut()
    poses = estimator(picture)
    copy, stored = pickle.loads(pickle.dumps((estimator, poses)))
    np.testing.assert_equal([copy(picture).columns(), stored.columns()], [poses.columns()] * 2)
