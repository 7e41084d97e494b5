import os
from pathlib import Path

import numpy as np
import pympi

from tests.support.films import encode, walkers
from tests.support.models import STANDING
from tests.support.staged import exported, stage

NAME = '<b>"Zoë" & co'


def test_pympi_reads_shots_tracks_gestures_and_the_film():
    raised = STANDING.copy()
    raised[[1, 2, 4, 5], 1] = 2 * raised[0, 1] - raised[[1, 2, 4, 5], 1]
    film, spans = encode("films/Zoë #1 100%.mp4", walkers(1)), [(5, 25), (25, 50), (30, 60), (0, 9)]
    results = stage("a.h5", spans, cuts=[25], pose=raised, film=film)
    results.edit_tracks(names={(0, 1): NAME}, drop=3)
    document = pympi.Eaf(str(exported(results, "eaf")))
    read = document.get_annotation_data_for_tier
    assert read("shots") == [(0, 1000, "shot 0"), (1000, 2400, "shot 1")]
    assert read(f"{NAME}: on screen") == [(200, 1000, "track 0"), (1000, 2000, "track 1")]
    assert read("track_2: arms-raised") == [(1200, 2400, "arms-raised")]
    assert len(read(f"{NAME}: arms-raised")) == 2
    assert not any("track_3" in tier for tier in document.tiers)
    (media,) = document.media_descriptors
    assert media["MEDIA_URL"] == f"file://{Path(film).absolute()}"  # ELAN decodes nothing
    assert media["RELATIVE_MEDIA_URL"] == "./films/Zoë #1 100%.mp4"


def test_many_tracks_take_turns_in_few_tiers():
    results = stage("a.h5", [(n, n + 15) for n in range(0, 500, 10)], frames=505)
    document = pympi.Eaf(str(exported(results, "eaf")))
    tiers = [tier for tier in document.tiers if tier.endswith("on screen")]
    assert tiers == ["person: on screen", "person_2: on screen"]
    assert sum(len(document.get_annotation_data_for_tier(tier)) for tier in tiers) == 50


def test_times_count_from_the_sound_if_the_picture_starts_later():
    film = encode("a.mp4", walkers(5), times=1 + np.arange(5) / 25, sound=np.zeros(60_000))
    results = stage("a.h5", [(2, 5)], frames=5, cuts=[2], film=film)
    read = pympi.Eaf(str(exported(results, "eaf"))).get_annotation_data_for_tier
    assert read("shots") == [(1000, 1080, "shot 0"), (1080, 1200, "shot 1")]
    assert read("track_0: on screen") == [(1080, 1200, "track 0")]


def test_a_path_that_xml_cannot_hold_leaves_the_file_readable():
    film = encode("a.mp4", walkers(1))
    results = stage("a.h5", [(0, 1)], film=film)
    moved = film.rename(os.fsdecode(b"a\xff\x01.mp4"))
    document = pympi.Eaf(str(exported(results, "eaf", "--video", moved, "-o", "out/a.eaf")))
    assert document.media_descriptors[0]["RELATIVE_MEDIA_URL"] == "../a\ufffd\ufffd.mp4"
