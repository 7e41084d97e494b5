"""Smoothing a track's joints without lag."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.modec.arms import TURNED
from flicker.poses import Array

#: The width of the Gaussian window, and how far it reaches each way, in seconds.
_SIGMA = 0.1
_REACH = 2.6 * _SIGMA
#: A sighting this many torso heights off the fit counts half.
_OUTLIER = 0.1
_LEAST_WEIGHT, _ROUNDS = 0.02, 3
_TURNED = np.array(TURNED)
#: Joints that tell a pose from the same one with its sides exchanged: the arms.
_ARM_JOINTS = 6


@kernel
def smooth_tracks(
    tracks: Array, times: Array, joints: Array, confidence: Array, heights: Array
) -> Array:
    """The smoothed joints (N x 11 x 2) of N sightings that are sorted by track, then by time."""
    out, first, last = np.empty_like(joints), 0, 0
    for at in range(len(tracks)):
        while tracks[first] != tracks[at] or times[first] < times[at] - _REACH:
            first += 1
        while last < len(tracks) and (
            last <= at or (tracks[last] == tracks[at] and times[last] <= times[at] + _REACH)
        ):
            last += 1
        found = smooth(
            times[first:last], joints[first:last], confidence[first:last], at - first, heights[at]
        )
        for j in range(len(found)):
            out[at, j, 0], out[at, j, 1] = found[j, 0], found[j, 1]
    return out


@kernel
def smooth(times: Array, joints: Array, confidence: Array, at: int, height: float) -> Array:
    """The smoothed joints (11 x 2) of sighting `at` among a track's sightings around it.

    Each joint is a parabola in time, fitted by least squares with weights for nearness in time
    and confidence, and refitted with less weight on outliers. The window is centred, so steady
    motion and steady acceleration pass unchanged. Sightings that name the sides the other way
    round are turned first, and the majority decides which side is which.
    """
    count = len(times)
    lags = (times - times[at]) / _SIGMA
    nearness = np.exp(-lags * lags / 2)
    order = np.empty((count, joints.shape[1]), np.int64)
    votes = 0.0
    for i in range(count):
        same = turned = 0.0
        for j in range(_ARM_JOINTS):
            for axis in range(2):
                same += abs(joints[i, j, axis] - joints[at, j, axis])
                turned += abs(joints[i, _TURNED[j], axis] - joints[at, j, axis])
        is_turned = turned < 0.7 * same
        votes += nearness[i] if is_turned else -nearness[i]
        for j in range(joints.shape[1]):
            order[i, j] = _TURNED[j] if is_turned else j
    out = np.empty(joints.shape[1:], np.float32)
    points, weights = np.empty((count, 2)), np.empty(count)
    for j in range(joints.shape[1]):
        for i in range(count):
            points[i, 0], points[i, 1] = joints[i, order[i, j], 0], joints[i, order[i, j], 1]
            weights[i] = nearness[i] * max(confidence[i, order[i, j]], _LEAST_WEIGHT)
        target = _TURNED[j] if votes > 0 else j
        out[target, 0], out[target, 1] = _robust_fit(lags, points, weights, _OUTLIER * height)
    return out


@kernel
def _robust_fit(lags: Array, points: Array, weights: Array, scale: float) -> tuple[float, float]:
    """The value at lag 0 of a parabola through points, by reweighted least squares."""
    trusted, fit = weights.copy(), np.empty((2, 3))
    for _ in range(_ROUNDS):
        s0 = s1 = s2 = s3 = s4 = 0.0
        for i in range(len(lags)):
            t, w = lags[i], trusted[i]
            s0, s1, s2, s3, s4 = s0 + w, s1 + w * t, s2 + w * t**2, s3 + w * t**3, s4 + w * t**4
        # A little stiffness, so that one or two sightings still give an answer.
        slope, bend = s2 + 1e-3 * s0, s4 + 0.02 * s0
        c00, c01, c02 = slope * bend - s3 * s3, s2 * s3 - s1 * bend, s1 * s3 - slope * s2
        c11, c12, c22 = s0 * bend - s2 * s2, s1 * s2 - s0 * s3, s0 * slope - s1 * s1
        determinant = s0 * c00 + s1 * c01 + s2 * c02
        for axis in range(2):
            b0 = b1 = b2 = 0.0
            for i in range(len(lags)):
                t, value = lags[i], trusted[i] * points[i, axis]
                b0, b1, b2 = b0 + value, b1 + value * t, b2 + value * t * t
            fit[axis, 0] = (c00 * b0 + c01 * b1 + c02 * b2) / determinant
            fit[axis, 1] = (c01 * b0 + c11 * b1 + c12 * b2) / determinant
            fit[axis, 2] = (c02 * b0 + c12 * b1 + c22 * b2) / determinant
        for i in range(len(lags)):
            t, missed = lags[i], 0.0
            for axis in range(2):
                missed += (
                    fit[axis, 0] + t * (fit[axis, 1] + t * fit[axis, 2]) - points[i, axis]
                ) ** 2
            trusted[i] = weights[i] / (1 + missed / scale**2) ** 2 + 1e-9
    return fit[0, 0], fit[1, 0]
