"""Stopping a run in every way, and finding that nothing is lost."""

import errno
import os
import resource
import signal
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest

import flicker
from flicker.results.journal import Journal
from tests.support.commands import call, reply_of, spawn, wait_for
from tests.support.films import encode, walkers
from tests.support.results import assert_same

pytestmark = pytest.mark.usefixtures("plugins")

JOURNAL, RESULT = Path("film.poses.h5.partial"), Path("film.poses.h5")
OPTIONS = {"detector": "squares", "model": "paper", "refine": False}
OPTIONS["detector_options"] = {"interpolate_seconds": 0.3}
ARGUMENTS = ("--detector", "squares", "--model", "paper", "--no-refine", "--quiet")
ARGUMENTS += ("-d", "interpolate_seconds=0.3")


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    pictures = np.concatenate([walkers(250), walkers(250, seed=1)])
    return encode(tmp_path_factory.mktemp("long") / "film.mp4", pictures, gop_size=24)


@pytest.fixture
def unbroken(film, plugins):
    return flicker.run(film, film.with_suffix(".h5"), workers=0, **OPTIONS)


def stored():
    return JOURNAL.stat().st_size if JOURNAL.exists() else 0


def start(film, until, workers=2):
    """A run that has stored `until` more bytes. All of the film takes about 500,000."""
    goal, process = stored() + until, spawn("run", film, "--workers", workers, *ARGUMENTS)
    wait_for(lambda: stored() >= goal or process.poll() is not None)
    assert process.poll() is None, reply_of(process)
    return process


def resume(film):
    (outcome,) = flicker.run_all(film, workers=0, **OPTIONS)
    assert (outcome.status, outcome.problem) == ("done", None)
    assert set(os.listdir()) - {"film.mp4"} == {RESULT.name}
    return outcome


def all_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_for(lambda: all(map(is_gone, processes)), seconds=30)


def test_killing_the_parent_at_random_moments(film, unbroken):
    rng = np.random.default_rng(0)
    for workers in (2, 1, 2):
        process = start(film, rng.integers(5_000, 20_000), workers)
        children = psutil.Process(process.pid).children(recursive=True)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        reply_of(process)
        assert all_gone(children)
        assert not RESULT.exists()
    assert call("info", RESULT).refused("unfinished")
    assert resume(film).resumed > 20
    assert_same(flicker.open_results(RESULT), unbroken)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_a_schedulers_stop(film, unbroken, stop):
    process = start(film, 30_000)
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, stop)
    assert reply_of(process).refused("the same command goes on", status=130)
    assert all_gone(children)
    assert resume(film).resumed > 20
    assert_same(flicker.open_results(RESULT), unbroken)


def test_killing_workers_at_random_moments(film, unbroken):
    rng, process = np.random.default_rng(1), start(film, 5_000)
    for _ in range(2):
        goal = stored() + rng.integers(10_000, 50_000)
        wait_for(lambda goal=goal: stored() >= goal)
        children = psutil.Process(process.pid).children()
        workers = [child for child in children if "popen_loky" in " ".join(child.cmdline())]
        workers[rng.integers(len(workers))].kill()
        wait_for(lambda old=workers: not any(worker.is_running() for worker in old))
    reply = reply_of(process)
    assert (reply.status, reply.err) == (0, "")
    assert_same(flicker.open_results(RESULT), unbroken)


def test_a_frame_that_keeps_killing_workers_is_recorded_and_skipped():
    pictures = walkers(12)
    pictures[5, :8, :8] = 0, 0, 255
    reply = call("run", encode("film.mp4", pictures), "--workers=1", "--detector=deadly", "-q")
    assert reply.refused("film.mp4", "skipped 1 frame")
    results = flicker.open_results(RESULT)
    assert results.failed_frames.tolist() == [5]
    assert results.frames.index.tolist() == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]


def with_room_for(size, film):
    """Run where no file can grow past a size, so that the system itself refuses the writes."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return reply_of(spawn("run", film, "--workers=0", *ARGUMENTS, preexec_fn=limit))


def test_a_disk_that_fills_during_the_film(film, unbroken):
    assert with_room_for(100_001, film).refused("can't write", "will resume")
    assert not RESULT.exists()
    assert resume(film).resumed > 100
    assert_same(flicker.open_results(RESULT), unbroken)


def test_a_disk_that_fills_at_the_very_end(film, unbroken, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", full)
        assert call("run", film, "--workers=0", *ARGUMENTS).refused("No space left")
    assert with_room_for(30_000, film).refused("can't write")
    assert os.listdir() == [JOURNAL.name]
    assert resume(film).resumed == 500
    assert_same(flicker.open_results(RESULT), unbroken)


def test_what_a_power_cut_leaves(film, unbroken):
    with_room_for(200_000, film)
    content, rng = JOURNAL.read_bytes(), np.random.default_rng(2)
    for end in (7, *rng.integers(100_000, len(content), 3)):
        RESULT.unlink(missing_ok=True)
        JOURNAL.write_bytes(content[:end] + bytes(3000) + content[end + 3000 :])
        resume(film)
        assert_same(flicker.open_results(RESULT), unbroken)


def test_other_settings_and_a_changed_film_are_not_mixed_in(film, unbroken):
    with_room_for(40_000, film)
    before = JOURNAL.read_bytes()
    assert call("run", film, "--every=2", *ARGUMENTS).refused("every was 1", "--overwrite")
    assert call("run", encode("film.mp4", walkers(3)), *ARGUMENTS).refused("another film")
    assert JOURNAL.read_bytes() == before
    results = flicker.run("film.mp4", overwrite=True, workers=0, **OPTIONS)
    assert len(results.frames.index) == 3


class TestAnEarlierJournal:
    @pytest.fixture
    def stop(self):
        """Runs a short film up to its closing pass."""

        def stop(**options):
            with mock.patch("flicker.pipeline.film.write_tracks", side_effect=OSError("stop")):
                assert flicker.run_all("film.mp4", workers=0, **OPTIONS | options)[0].problem
            assert JOURNAL.exists()

        encode("film.mp4", walkers(10))
        return stop

    def test_overwrite_starts_again(self, stop):
        stop()
        (outcome,) = flicker.run_all("film.mp4", overwrite=True, workers=0, **OPTIONS)
        assert (outcome.status, outcome.resumed) == ("done", 0)

    def test_a_stopped_overwrite_is_resumed_without_asking_again(self, stop):
        flicker.run("film.mp4", every=2, workers=0, **OPTIONS)
        stop(overwrite=True)
        assert resume("film.mp4").resumed == len(flicker.open_results(RESULT).frames.index) == 10

    def test_a_result_that_came_later_is_not_replaced(self, stop):
        stop(overwrite=True)
        RESULT.write_text("mine")
        assert call("run", "film.mp4", *ARGUMENTS).refused("--overwrite")
        assert RESULT.read_text() == "mine"

    def test_another_releases_rows_are_not_continued(self, stop):
        with mock.patch("flicker.pipeline.draft._ROW_FORMAT", "0.2.0"):
            stop()
        assert resume("film.mp4").resumed == 0

    @pytest.mark.parametrize("link", [JOURNAL, RESULT])
    def test_a_link_in_the_way_is_refused_before_any_work(self, stop, link):
        Path("mine").write_text("mine")
        link.symlink_to("mine" if link == JOURNAL else "nowhere")
        options = ["--detector=raising", "--workers=0"] + ["--overwrite"] * (link == JOURNAL)
        assert call("run", "film.mp4", *options).refused(link)
        assert Path("mine").read_text() == "mine"


def test_a_clip_that_kills_its_worker_spares_the_other_clips():
    pictures = walkers(2)
    clips = [encode(f"{name}.mp4", pictures) for name in "abc"]
    pictures[1, :8, :8] = 0, 0, 255
    clips.insert(1, encode("deadly.mp4", pictures))
    with mock.patch("flicker.pipeline.pool._TRIES", 1):
        outcomes = flicker.run_all(clips, workers=1, **OPTIONS | {"detector": "deadly"})
    assert [(o.status, o.frames) for o in outcomes] == [("done", n) for n in (2, 1, 2, 2)]
    assert "killed workers" in outcomes[1].problem


def test_a_second_run_on_one_output_is_turned_away(film, unbroken):
    process = start(film, 5_000)
    os.kill(process.pid, signal.SIGSTOP)
    second = call("run", film, "--overwrite", *ARGUMENTS)
    os.kill(process.pid, signal.SIGCONT)
    assert reply_of(process).status == 0
    assert second.refused("another run is writing it")
    assert_same(flicker.open_results(RESULT), unbroken)


def test_a_journal_cut_anywhere_gives_its_whole_records(rng):
    records = [rng.bytes(size) for size in rng.integers(1, 40, 5)]
    journal, ends = Journal(RESULT), []
    for record in records:
        journal.append(record)
        ends.append(stored())
    for size in range(stored(), -1, -1):
        os.truncate(JOURNAL, size)
        assert list(journal.records()) == records[: np.searchsorted(ends, size, "right")]
    journal.close()
