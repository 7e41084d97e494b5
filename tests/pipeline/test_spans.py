"""Workers that decode for themselves see just what a straight read gives."""

import os
import zlib
from pathlib import Path

import av
import numpy as np
import pytest

from flicker.pipeline import spans
from flicker.pipeline.planning import plan_jobs
from flicker.pipeline.pool import ProcessPool
from flicker.pipeline.segments import Rows, cut_into_segments
from flicker.pipeline.settings import Settings
from flicker.skeleton import UPPER_BODY
from flicker.tracking.rows import person_row
from flicker.video.selection import Selection
from flicker.video.source import open_source
from tests.support.films import encode, scenery, walkers


def digests(segment):
    """Rows whose `change` stands for the pixels of a frame and of the segment's context."""
    rows = segment.blank_rows()
    context = [frame.thumbnail() for frame in segment.context]
    for row, frame in zip(rows, segment.frames, strict=True):
        pixels = frame.thumbnail() if frame.thinned else frame.picture()
        row["change"] = zlib.crc32(b"".join(map(bytes, [*context, pixels]))) % 2**24
    rows["decode"] = 0
    return Rows(rows, np.empty(0, person_row(UPPER_BODY)), segment.resume, segment.damage)


class PoolHere(ProcessPool):
    """Works in this process without models, and counts the frames that the parent decodes."""

    def __init__(self, settings, workers):
        self.settings, self.workers, self.in_parent, self.in_worker = settings, workers, 0, False

    def map(self, segments):
        for segment in segments:
            self.in_parent += 0 if self.in_worker else len(segment.frames)
            yield digests(segment)

    def attempt(self, work, items):
        for item in items:
            self.in_worker = True
            answer, self.in_worker = work(self, item), False
            yield item, answer


def read(film, selection, workers=2, last=None):
    """The rows, the damage, and how many frames the parent decoded."""
    settings = Settings(selection=selection)
    (job,), pool = plan_jobs([Path(film)], None, settings, False), PoolHere(settings, workers)
    with open_source(job.film, 1) as source:
        rows = list(spans.find_rows(pool, job, source, last))
        return rows, source.damage, pool.in_parent


def straight(film, selection):
    with open_source(Path(film), 1) as source:
        segments = cut_into_segments(source, source.frames(), selection)
        return list(map(digests, segments)), source.damage


def flat(rows):
    return [each.frames.tobytes() for each in rows]


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    monkeypatch.setattr(spans, "_SHORTEST", 8)
    for module in ("spans", "segments"):
        monkeypatch.setattr(f"flicker.pipeline.{module}.GROUP", 16)


def x264(parameters):
    return {"options": {"preset": "veryfast", "x264-params": f"scenecut=0:{parameters}"}}


FILMS = {
    "b_frames.mp4": x264("keyint=25:bframes=3:b-adapt=0"),
    "open.mp4": x264("keyint=24:bframes=3:b-adapt=0:open-gop=1"),
    "one_keyframe.mkv": x264("keyint=500"),
    "uneven.mkv": x264("keyint=17") | {"times": np.arange(120) ** 1.2 / 60},
    "fragments.mp4": x264("keyint=20") | {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "turned.mov": x264("keyint=20") | {"rotation": (90, False)},
    "intra.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
}


@pytest.mark.parametrize("name", FILMS)
def test_workers_decode_it_all(name):
    film = encode(name, walkers(120), **FILMS[name])
    for selection, workers in [(Selection(), 3), (Selection(2, 1.7, 4.4), 1)]:
        rows, damage, in_parent = read(film, selection, workers)
        assert flat(rows) == flat(straight(film, selection)[0])
        assert (damage, in_parent) == (None, 0)


@pytest.mark.parametrize("workers", [2, 99])
def test_a_spans_rows_can_be_resumed_from_either_way(workers):
    film = encode("open.mp4", walkers(80), **FILMS["open.mp4"])
    rows, _, _ = read(film, Selection())
    for done in range(0, len(rows), 3):
        last = Rows.from_bytes(rows[done].to_bytes(), UPPER_BODY)
        assert flat(read(film, Selection(), workers, last)[0]) == flat(rows[done + 1 :])


def spoil(film, how):
    with av.open(str(film)) as container:
        packet = [packet for packet in container.demux() if packet.size][60]
    if how == "cut short":
        os.truncate(film, packet.pos + 3)
    else:
        with film.open("r+b") as file:
            file.seek(packet.pos)
            file.write(b"\xff" * packet.size)


@pytest.mark.parametrize("how", ["cut short", "a lost frame"])
def test_the_parent_takes_over_at_damage(how):
    film = encode("a.mp4", walkers(120), muxing={"movflags": "faststart"}, **x264("keyint=20"))
    spoil(film, how)
    rows, damage, in_parent = read(film, Selection())
    expected, true_damage = straight(film, Selection())
    assert (flat(rows), damage) == (flat(expected), true_damage)
    assert damage
    assert in_parent < 90


def test_a_miscounted_span_is_not_believed(monkeypatch):
    def miscount(*arguments, true=spans.list_entries):
        return (e._replace(frame=e.frame + (e.frame > 40)) for e in true(*arguments))

    monkeypatch.setattr(spans, "list_entries", miscount)
    film = encode("a.mp4", walkers(80), **x264("keyint=20"))
    assert flat(read(film, Selection())[0]) == flat(straight(film, Selection())[0])


@pytest.mark.parametrize(
    "name", ["editlist_discard.mp4", "av1.webm", "two_video_tracks.webm", "made_latin1_title.avi"]
)
def test_other_makers_films(data, name):
    film = data / "containers" / name
    assert flat(read(film, Selection())[0]) == flat(straight(film, Selection())[0])


@pytest.mark.parametrize("share", [0.575, 0.625, 0.7])
def test_the_pixels_after_a_hole_depend_on_neither_workers_nor_resuming(share):
    wide, rng = scenery(0, 96 + 120, 64), np.random.default_rng(0)
    pictures = [wide[:, x : x + 96] // 2 + rng.integers(99, size=(64, 96, 1)) for x in range(120)]
    film = encode("a.mkv", np.uint8(pictures), rate=25, **x264("keyint=25:open-gop=1"))
    content = bytearray(film.read_bytes())
    start, length = int(share * len(content)), len(content) // 25
    content[start : start + length] = bytes(length)
    film.write_bytes(content)
    rows, _, _ = read(film, Selection(), 3)
    assert flat(rows) == flat(straight(film, Selection())[0])
    assert rows[-1].damage
    for done in range(2, len(rows) - 1):
        assert flat(read(film, Selection(), 3, rows[done])[0]) == flat(rows[done + 1 :])
