"""Smoothing a track's joints: much where they rest, little where they move, and without lag."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: The width of the Gaussian window, and how far it reaches each way, in seconds.
_SIGMA = 0.1
_REACH = 2.6 * _SIGMA
#: An observation this many torso heights off the fit counts half.
_OUTLIER = 0.1
_LEAST_WEIGHT, _ROUNDS = 0.02, 3
#: In torso heights, how far noise takes a joint from the fit: a sure one, and one without any
#: confidence. What is usually twice as far off is moving, and is left as it is.
_SURE_NOISE, _UNSURE_NOISE = 0.014, 0.06
#: "Usually" is over this many seconds each way, less the farthest, which may be a lone leap.
_MOTION_REACH = 0.14


@kernel
def smooth_tracks(
    tracks: Array, times: Array, joints: Array, confidence: Array, heights: Array, wanted: Array
) -> Array:
    """The joints (N x J x 2) of N observations, sorted by track and time; smooth where `wanted`.

    Each joint is a parabola in time, fitted by least squares with weights for nearness in time
    and confidence, and refitted with less weight on outliers. The window is centred, so steady
    motion and steady acceleration pass unchanged. As far as the observations around it stray from
    the parabola by more than noise does, the joint keeps its own place instead.
    """
    out, first, last = joints.copy(), 0, 0
    for at in range(len(tracks)):
        if not wanted[at]:
            continue
        while tracks[first] != tracks[at] or times[first] < times[at] - _REACH:
            first += 1
        while last < len(tracks) and (
            last <= at or (tracks[last] == tracks[at] and times[last] <= times[at] + _REACH)
        ):
            last += 1
        lags = (times[first:last] - times[at]) / _SIGMA
        nearness, close = (
            np.exp(-lags * lags / 2),
            np.flatnonzero(np.abs(lags) * _SIGMA <= _MOTION_REACH),
        )
        work = np.empty((3, len(lags)))
        for j in range(joints.shape[1]):
            sureness = confidence[first:last, j]
            for i in range(len(lags)):
                work[0, i] = nearness[i] * max(sureness[i], _LEAST_WEIGHT)
            x, y = _robust_fit(
                lags, joints[first:last, j], work[0], _OUTLIER * heights[at], work[1], work[2]
            )
            usual = total = largest = 0.0
            for k in close:
                usual += sureness[k] / len(close)
                total, largest = total + work[2, k], max(largest, work[2, k])
            noise = heights[at] * (_SURE_NOISE + _UNSURE_NOISE * (1 - usual) ** 2)
            stray = np.sqrt(max(total - largest, 0) / max(len(close) - 1, 1))
            moving = min(max(stray / noise - 1, 0), 1)
            moving *= min(2 * confidence[at, j] / (usual + 1e-6), 1)
            out[at, j, 0] = x + moving * (joints[at, j, 0] - x)
            out[at, j, 1] = y + moving * (joints[at, j, 1] - y)
    return out


@kernel
def _robust_fit(
    lags: Array, points: Array, weights: Array, scale: float, trusted: Array, misses: Array
) -> tuple[float, float]:
    """The value at lag 0 of a parabola through points, by reweighted least squares.

    It leaves each point's last weight in `trusted`, and its squared distance in `misses`.
    """
    for i in range(len(lags)):
        trusted[i] = weights[i]
    for _ in range(_ROUNDS):
        s0 = s1 = s2 = s3 = s4 = x0 = x1 = x2 = y0 = y1 = y2 = 0.0
        for i in range(len(lags)):
            t, w = lags[i], trusted[i]
            s0, s1, s2, s3, s4 = s0 + w, s1 + w * t, s2 + w * t**2, s3 + w * t**3, s4 + w * t**4
            x, y = w * points[i, 0], w * points[i, 1]
            x0, x1, x2, y0, y1, y2 = (
                x0 + x,
                x1 + x * t,
                x2 + x * t * t,
                y0 + y,
                y1 + y * t,
                y2 + y * t * t,
            )
        # A little stiffness, so that one or two observations still give an answer.
        slope, bend = s2 + 1e-3 * s0, s4 + 0.02 * s0
        c00, c01, c02 = slope * bend - s3 * s3, s2 * s3 - s1 * bend, s1 * s3 - slope * s2
        c11, c12, c22 = s0 * bend - s2 * s2, s1 * s2 - s0 * s3, s0 * slope - s1 * s1
        share = 1 / (s0 * c00 + s1 * c01 + s2 * c02)
        x, y = share * (c00 * x0 + c01 * x1 + c02 * x2), share * (c00 * y0 + c01 * y1 + c02 * y2)
        dx, dy = share * (c01 * x0 + c11 * x1 + c12 * x2), share * (c01 * y0 + c11 * y1 + c12 * y2)
        ax, ay = share * (c02 * x0 + c12 * x1 + c22 * x2), share * (c02 * y0 + c12 * y1 + c22 * y2)
        for i in range(len(lags)):
            t = lags[i]
            misses[i] = (x + t * (dx + t * ax) - points[i, 0]) ** 2
            misses[i] += (y + t * (dy + t * ay) - points[i, 1]) ** 2
            trusted[i] = weights[i] / (1 + misses[i] / scale**2) ** 2 + 1e-9
    return x, y
