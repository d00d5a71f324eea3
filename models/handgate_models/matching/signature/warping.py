"""Banded dynamic time warping between traces."""

import numpy as np
from numba import njit

from handgate_models.matching.signature.drawing import CHANNELS, POINTS, STEPS
from handgate_models.matching.template import Bytes
from handgate_models.matching.vectors import cross, dot, plus
from handgate_models.skeleton import Floats

# In a channel's units.
BAND = POINTS // 5
WARP_COST = 0.1
WORST_POINT = 2.5  # one stray stroke must not outweigh the rest

_WARP_COST, _WORST_POINT = np.float32(WARP_COST * STEPS), np.float32(WORST_POINT * STEPS)
_LANES = 32


def warped_distances(probe: Bytes, pointing: Floats, traces: Bytes, pointings: Floats) -> Floats:
    """The mean distance along the best alignment, of one trace from each of `traces`.

    Each is first turned the short way round, until its finger points as the probe's does.
    """
    return _warp(probe, _turns(pointings, pointing), traces) / (POINTS * STEPS)


@njit(cache=True)
def _turns(starts: Floats, end: Floats) -> Floats:
    """Rodrigues' formula, as matrices for row vectors."""
    turns, b = (
        np.empty((len(starts), 3, 3), np.float32),
        (float(end[0]), float(end[1]), float(end[2])),
    )
    for turn, start in zip(turns, starts):  # noqa: B905
        a = float(start[0]), float(start[1]), float(start[2])
        axis = cross(a, b)
        for row, v in enumerate(((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))):
            swing = cross(axis, v)
            turn[row] = plus(plus(v, 1.0, swing), 1 / max(1 + dot(a, b), 1e-3), cross(axis, swing))
    return turns


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _warp(probe: Bytes, turns: Floats, traces: Bytes) -> Floats:
    # Traces advance in step, innermost, so that one instruction serves several.
    totals, middle = np.empty(len(traces), np.float32), np.float32(128)
    lanes = np.zeros((POINTS, CHANNELS, _LANES), np.float32)
    cost = np.empty((2, POINTS + 1, _LANES), np.float32)
    shown = probe.astype(np.float32) - middle
    squared = np.empty(_LANES, np.float32)
    for first in range(0, len(traces), _LANES):
        count = min(_LANES, len(traces) - first)
        for j in range(POINTS):
            for lane in range(count):
                point, turn = traces[first + lane, j], turns[first + lane]
                for at in range(0, CHANNELS, 3):
                    x, y, z = point[at] - middle, point[at + 1] - middle, point[at + 2] - middle
                    for n in range(3):
                        lanes[j, at + n, lane] = x * turn[0, n] + y * turn[1, n] + z * turn[2, n]
        cost[:] = 1e9
        cost[0, 0] = 0
        for i in range(POINTS):
            before, now = cost[i % 2], cost[1 - i % 2]
            start = max(0, i - BAND)
            now[start] = 1e9
            for j in range(start, min(POINTS, i + BAND + 1)):
                for lane in range(len(squared)):
                    total = np.float32(0)
                    for channel in range(CHANNELS):
                        difference = shown[i, channel] - lanes[j, channel, lane]
                        total += difference * difference
                    squared[lane] = total
                for lane in range(len(squared)):
                    warped = min(before[j + 1, lane], now[j, lane]) + _WARP_COST
                    apart = min(np.sqrt(squared[lane]), _WORST_POINT)
                    now[j + 1, lane] = apart + min(before[j, lane], warped)
        for lane in range(count):
            totals[first + lane] = cost[POINTS % 2, POINTS, lane]
    return totals
