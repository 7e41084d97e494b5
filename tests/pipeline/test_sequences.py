"""A folder of numbered pictures as one film."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
import sleap_io
from PIL import Image

import flicker
from flicker.errors import FlickerError, UsageError
from flicker.sequences import list_frames
from flicker.video.sample import sample_pictures
from tests.support.commands import call
from tests.support.films import decode, encode, walkers

pytestmark = pytest.mark.usefixtures("plugins")
OPTIONS = {"detector": "squares", "workers": 0}


def write_frames(folder, count=12, name="{}.png"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(walkers(count), 1):
        Image.fromarray(picture).save(Path(folder, name.format(number)))
    return Path(folder)


def test_numbered_frames_are_one_film_in_the_order_of_their_numbers():
    results = flicker.run(write_frames("take.2"), fps=10, **OPTIONS)
    assert results.path.name == "take.2.poses.h5"
    assert results.frames["time"] == pytest.approx(np.arange(12) / 10)
    assert np.bincount(results.people["track"]).tolist() == [12, 12]
    assert (np.diff(results.people["torso"][results.people["track"] == 0, 0]) < 0).all()
    part = flicker.run("take.2", "part.h5", fps=10, start=0.5, every=2, **OPTIONS)
    assert part.frames["index"].tolist() == [6, 8, 10]


@pytest.mark.parametrize("name", ["{}.jpg", "{:06}.png", "cam2_take.{}_left.TIF"])
def test_other_files_in_the_folder_are_no_frames(name):
    folder = write_frames("a", name=name)
    for other in ("poster.jpg", "._1.jpg", "._2.jpg", "1.overlay.png", "2.overlay.png", "1.txt"):
        (folder / other).touch()
    assert [path.name for path in list_frames(folder)] == [name.format(n) for n in range(1, 13)]


def test_a_shelf_may_mix_sequences_and_films_and_without_a_rate_pictures_stay_pictures():
    write_frames("shelf/one/img1", 3), write_frames("shelf/two/img1", 2)
    encode("shelf/film.mp4", walkers(4))
    outcomes = flicker.run_all("shelf", "out", fps=30, **OPTIONS)
    found = {outcome.output.as_posix(): outcome.frames for outcome in outcomes}
    assert found == {"out/film.poses.h5": 4, "out/one/img1.poses.h5": 3, "out/two/img1.poses.h5": 2}
    outcomes = flicker.run_all("shelf", "out", **OPTIONS)
    assert [outcome.status for outcome in outcomes] == ["skipped"] + ["done"] * 5


def test_a_result_is_kept_only_for_the_same_frames_and_rate():
    folder = write_frames("a", 3)
    flicker.run(folder, fps=10, **OPTIONS)
    shutil.copy(folder / "1.png", folder / "poster.png")
    assert flicker.run_all(folder, fps=10, **OPTIONS)[0].status == "skipped"
    with pytest.raises(FlickerError, match="fps was 10"):
        flicker.run(folder, fps=20, **OPTIONS)
    with pytest.raises(FlickerError, match="is an input"):
        flicker.run(folder, folder / "1.png", fps=10, overwrite=True, **OPTIONS)
    shutil.copy(folder / "1.png", folder / "2.png")
    with pytest.raises(FlickerError, match="the film has changed"):
        flicker.run(folder, fps=10, **OPTIONS)


def test_an_unreadable_frame_is_damage_and_keeps_its_place():
    (write_frames("a") / "5.png").write_bytes(b"")
    results = flicker.run("a", fps=10, **OPTIONS)
    assert results.attrs["damage"] == "5.png can't be read"
    assert set(results.people["frame"]) == set(range(12)) - {4}


def test_two_sequences_in_a_folder_or_none_or_a_senseless_rate_are_refused():
    write_frames("a", 2, "left{}.png"), write_frames("a", 2, "right{}.png")
    with pytest.raises(FlickerError, match=r"left1\.png and right1\.png begin different"):
        flicker.run("a", fps=10, **OPTIONS)
    with pytest.raises(UsageError, match="the inputs have none"):
        flicker.run("a/left1.png", fps=10, **OPTIONS)
    for fps in (0, -1, float("nan"), "fast"):
        with pytest.raises(UsageError, match="--fps must be"):
            flicker.run("a", fps=fps, **OPTIONS)


def test_render_export_and_dataset_build_open_the_frames_again():
    Path("a").mkdir()
    for number, picture in enumerate(itertools.islice(sample_pictures(), 12), 1):
        picture.save(f"a/{number}.jpg")
    flicker.run("a", fps=10, workers=0)
    call("export", "a.poses.h5", "--to", "coco", "--pictures", "-o", "coco/a.json")
    assert len(list(Path("coco/images").iterdir())) == 12
    call("export", "a.poses.h5", "--to", "sleap", "-o", "a.slp")
    assert Path(sleap_io.load_slp("a.slp").video.filename[9]).name == "10.jpg"
    assert call("dataset", "build", "a.poses.h5", "-o", "set", "--keep=all").status == 0
    assert list(Path("set/images").iterdir())
    Path("a").rename("moved")
    call("render", "a.poses.h5", "--video", "moved")
    assert [frame.time for frame in decode("a.overlay.mp4")] == pytest.approx(np.arange(12) / 10)


@pytest.mark.parametrize("name", ["sheet.png", "sheet.jpg", "sheet.webp", "sheet.tif"])
def test_a_contact_sheet_in_a_folder_is_not_run(name):
    film = encode("shelf/film.mp4", walkers(4))
    flicker.run(film, **OPTIONS)
    call("render", "film.poses.h5", "-o", f"shelf/{name}")
    assert [outcome.film for outcome in flicker.run_all("shelf", **OPTIONS)] == [film]
