import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas
import pympi
import pytest

import flicker
from tests.support.commands import call
from tests.support.films import encode, walkers
from tests.support.models import STANDING
from tests.support.results import make_results, person, reaching
from tests.support.staged import exported, stage

NAME = '<b>"Zoë" & co'


def test_pympi_reads_shots_tracks_gestures_and_the_film():
    raised = STANDING.copy()
    raised[[1, 2, 4, 5], 1] = 2 * raised[0, 1] - raised[[1, 2, 4, 5], 1]
    film, spans = encode("films/Zoë #1 100%.mp4", walkers(1)), [(5, 25), (25, 50), (30, 60), (0, 9)]
    results = stage("a.h5", spans, cuts=[25], pose=raised, film=film)
    results.edit_tracks(names={(0, 1): NAME}, drop=3)
    document = pympi.Eaf(str(exported(results, "eaf", "--gesture", "Arms raised")))
    read = document.get_annotation_data_for_tier
    assert read("shots") == [(0, 1000, "shot 0"), (1000, 2400, "shot 1")]
    assert read(f"{NAME}: on screen") == [(200, 1000, "track 0"), (1000, 2000, "track 1")]
    (hit,) = flicker.find(results, gesture="arms-raised", track=2)
    assert read("track_2: arms-raised") == [(1200, 2400, f"arms-raised {hit.score:.2f}")]
    assert not any(
        "raised" in t for t in pympi.Eaf(str(exported(results, "eaf", "-o", "b.eaf"))).tiers
    )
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
    assert pandas.read_csv("a_speeds.csv")["#time"].tolist() == [1, 1.04, 1.08, 1.12, 1.16]


def test_a_path_that_xml_cannot_hold_leaves_the_file_readable():
    film = encode("a.mp4", walkers(1))
    results = stage("a.h5", [(0, 1)], film=film)
    moved = film.rename(os.fsdecode(b"a\xff\x01.mp4"))
    document = pympi.Eaf(str(exported(results, "eaf", "--video", moved, "-o", "out/a.eaf")))
    assert document.media_descriptors[0]["RELATIVE_MEDIA_URL"] == "../a\ufffd\ufffd.mp4"


def lifting(path="a.poses.h5", **options):
    """Someone who is seen from 1 s on, and lifts the left hand from 3 to 4 s."""
    poses = reaching([(0, (0.5, 1)), (2, (0.5, 1)), (3, (0.5, 0)), (7, (0.5, 0))])
    return make_results(path, [person(poses, 25)], **options)


def test_hand_tiers_and_linked_speeds_are_read_back():
    results = lifting()
    results.edit_tracks(names={0: NAME})
    document = pympi.Eaf(str(exported(results, "eaf", "-o", "out/my talk.eaf")))
    for hand in ("left", "right"):
        stretches = [s for s in results.movements() if s.hand == hand]
        expected = [(round(1000 * s.start), round(1000 * s.end), s.phase) for s in stretches]
        assert document.get_annotation_data_for_tier(f"{NAME}: {hand} hand") == expected

    table, description = document.get_secondary_linked_files()
    assert description["RELATIVE_LINK_URL"] == "./my talk_tsconf.xml"
    (source,) = ElementTree.parse(description["LINK_URL"].removeprefix("file://")).getroot()
    assert source.get("source-url") == table["LINK_URL"]
    values = pandas.read_csv(Path("out", table["RELATIVE_LINK_URL"]), comment="#", header=None)
    values = values.set_index(int(source.get("time-column")))
    series = {t.get("name"): values[int(t.find(".//pos").get("col"))] for t in source.iter("track")}
    left, right = (series[f"{NAME}: {side} wrist speed"] for side in ("left", "right"))
    assert (left.idxmax(), left.max(), right.max()) == pytest.approx((3.5, np.pi / 2, 0), abs=0.06)
    assert left.first_valid_index() == 1
    assert Path("out/my talk_speeds.csv").read_text("utf-8").splitlines()[1] == "0.000,NaN,NaN"
    assert [name.text for name in ElementTree.parse("out/my talk.pfsx").iter("String")] == list(
        series
    )


def test_linked_files_are_not_replaced_unasked_and_elans_own_settings_never():
    results = lifting()
    Path("a_speeds.csv").write_text("mine")
    Path("a.pfsx").write_text("mine")
    assert call("export", results.path, "--to=eaf").refused("a_speeds.csv", "--overwrite")
    assert sorted(path.name for path in Path().iterdir()) == [
        "a.pfsx",
        "a.poses.h5",
        "a_speeds.csv",
    ]
    exported(results, "eaf", "--overwrite")
    assert Path("a.pfsx").read_text() == "mine" != Path("a_speeds.csv").read_text()


def test_a_sparsely_sampled_film_is_exported_without_hands():
    reply = call("export", lifting(every=25).path, "--to=eaf")
    assert (reply.status, "no tiers for hands" in reply.err) == (0, True)
    document = pympi.Eaf("a.eaf")
    assert not document.linked_file_descriptors
    assert "track_0: on screen" in document.tiers
    assert "track_0: left hand" not in document.tiers
