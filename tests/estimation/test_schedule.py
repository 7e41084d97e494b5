import numpy as np

from flicker.estimation.schedule import Schedule


def detected(schedule, following=True):
    frames, last = [], -np.inf
    for at, time in enumerate(schedule.times):
        if schedule.is_due(at, last, following):
            frames, last = [*frames, at], time
    return frames


def test_both_sides_of_every_cut_and_gap_are_detected_and_no_wait_is_long(rng):
    steps = rng.choice([0.04, 0.04, 0.04, 0.04, 0.02, 0.5], 200)
    times, abrupt = steps.cumsum(), rng.random(200) < 0.03
    frames = detected(Schedule(times.tolist(), abrupt.tolist(), 0.3, 0.1, 0.35))
    breaks = np.flatnonzero((abrupt | (steps > 0.35))[1:]) + 1
    assert {0, 199, *breaks, *(breaks - 1)} <= set(frames)
    waits = np.diff(times[frames])[np.diff(frames) > 1]
    assert waits.max() <= 0.3 + 0.04


def test_an_interval_of_0_detects_every_frame():
    assert detected(Schedule([0, 0.1, 0.2, 0.3], [False] * 4, 0, 0, 0.35)) == [0, 1, 2, 3]


def test_a_frame_is_isolated_only_if_both_neighbours_are_far():
    schedule = Schedule([0, 1, 1.1, 2, 3], [False] * 5, 0.3, 0.1, 0.35)
    assert [at for at in range(5) if schedule.is_isolated(at)] == [0, 3, 4]
