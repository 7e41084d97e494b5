import numpy as np

from flicker.pipeline.worker import possible_cuts
from flicker.tracking.rows import FRAME_ROW


def test_steady_action_is_not_abrupt_but_its_ends_and_a_cut_in_it_are():
    steps = [np.nan, 0.1, 0.5, 0.5, 0.55, 0.9, 0.5, 0.45, 0.5, 0.1, 0.1]
    rows = np.zeros(len(steps), FRAME_ROW)
    rows["change"], rows["width"][-1] = steps, 9
    assert np.flatnonzero(possible_cuts(rows)).tolist() == [2, 5, 8, 10]
