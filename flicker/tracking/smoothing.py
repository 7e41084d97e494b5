"""Smooths a track's joints without lag: strongly where they rest, and little where they move."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: The standard deviation of the Gaussian window, and its radius, in seconds.
_SIGMA = 0.1
_REACH = 2.6 * _SIGMA
#: The scale of the robust weights: the distance from the fit, in torso heights, at which an
#: observation's weight falls to a quarter.
_OUTLIER = 0.1
_LEAST_WEIGHT, _ROUNDS = 0.02, 3
#: The expected noise in torso heights: that of a fully confident joint, and what a confidence of 0
#: adds. A joint whose residual is twice its noise is moving, and is not smoothed.
_BASE_NOISE, _LOW_CONFIDENCE_NOISE = 0.014, 0.06
#: The residual is measured over this many seconds on each side. The largest error is left out,
#: since it may be a lone outlier.
_MOTION_REACH = 0.14


@kernel
def smooth_tracks(
    tracks: Array, times: Array, joints: Array, confidence: Array, heights: Array, wanted: Array
) -> Array:
    """Smooth the joints (N x J x 2) of the `wanted` observations, sorted by track and time.

    Each joint is fitted with a parabola in time by least squares, weighted by nearness in time and
    by confidence, and refitted with less weight on outliers. The window is centred, so constant
    velocity and constant acceleration pass unchanged. The more the residual exceeds the expected
    noise, the more the result keeps the joint's observed position.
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
            confidences = confidence[first:last, j]
            for i in range(len(lags)):
                work[0, i] = nearness[i] * max(confidences[i], _LEAST_WEIGHT)
            x, y = _robust_fit(
                lags, joints[first:last, j], work[0], _OUTLIER * heights[at], work[1], work[2]
            )
            mean_confidence = total = largest = 0.0
            for k in close:
                mean_confidence += confidences[k] / len(close)
                total, largest = total + work[2, k], max(largest, work[2, k])
            noise = heights[at] * (_BASE_NOISE + _LOW_CONFIDENCE_NOISE * (1 - mean_confidence) ** 2)
            residual = np.sqrt(max(total - largest, 0) / max(len(close) - 1, 1))
            moving = min(max(residual / noise - 1, 0), 1)
            moving *= min(2 * confidence[at, j] / (mean_confidence + 1e-6), 1)
            out[at, j, 0] = x + moving * (joints[at, j, 0] - x)
            out[at, j, 1] = y + moving * (joints[at, j, 1] - y)
    return out


@kernel
def _robust_fit(
    lags: Array,
    points: Array,
    weights: Array,
    scale: float,
    robust_weights: Array,
    squared_errors: Array,
) -> tuple[float, float]:
    """Fit a parabola to points by iteratively reweighted least squares; return its value at 0.

    Each point's final weight and squared distance from the fit are written into the last two
    arguments.
    """
    for i in range(len(lags)):
        robust_weights[i] = weights[i]
    for _ in range(_ROUNDS):
        s0 = s1 = s2 = s3 = s4 = x0 = x1 = x2 = y0 = y1 = y2 = 0.0
        for i in range(len(lags)):
            t, w = lags[i], robust_weights[i]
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
        # A little regularisation, so that one or two observations still give an answer.
        slope, bend = s2 + 1e-3 * s0, s4 + 0.02 * s0
        c00, c01, c02 = slope * bend - s3 * s3, s2 * s3 - s1 * bend, s1 * s3 - slope * s2
        c11, c12, c22 = s0 * bend - s2 * s2, s1 * s2 - s0 * s3, s0 * slope - s1 * s1
        share = 1 / (s0 * c00 + s1 * c01 + s2 * c02)
        x, y = share * (c00 * x0 + c01 * x1 + c02 * x2), share * (c00 * y0 + c01 * y1 + c02 * y2)
        dx, dy = share * (c01 * x0 + c11 * x1 + c12 * x2), share * (c01 * y0 + c11 * y1 + c12 * y2)
        ax, ay = share * (c02 * x0 + c12 * x1 + c22 * x2), share * (c02 * y0 + c12 * y1 + c22 * y2)
        for i in range(len(lags)):
            t = lags[i]
            squared_errors[i] = (x + t * (dx + t * ax) - points[i, 0]) ** 2
            squared_errors[i] += (y + t * (dy + t * ay) - points[i, 1]) ** 2
            robust_weights[i] = weights[i] / (1 + squared_errors[i] / scale**2) ** 2 + 1e-9
    return x, y
