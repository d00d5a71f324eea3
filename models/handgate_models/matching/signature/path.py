"""A signature's frames as a few points of the hand, at even steps of time."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import njit

from handgate_models.matching import anatomy
from handgate_models.matching.vectors import length, palm_axes
from handgate_models.skeleton import INDEX_TIP, KNUCKLES, PALM, Floats, unit
from handgate_models.takes import UNTIMED_RATE_HZ, Clip, Hand

STEPS = 506
_GAP_FRAMES = 12  # a longer gap means that the hand was lost
_STRAY_SHARE = 0.12
_SMOOTHING = np.array([1, 4, 8, 10, 8, 4, 1]) / 36
# Where trackers put the wrist, from the palm centre: in palm breadths, along each palm axis.
_HEEL = np.array([0.42, -1.12, -0.17])


class Joints(IntEnum):
    """What a clip tells of the hand."""

    TIP = 0  # the index tip and the palm
    WRIST = 1  # and the wrist
    ALL = 2  # all 21, which place the wrist too


class Path(NamedTuple):
    # (steps, 4, 3): the index tip, the palm, the wrist as given, and the wrist as the joints place
    # it. Either wrist stands in for the other, and the palm for both.
    points: Floats
    seconds: float
    joints: Joints
    whole_hands: Floats  # (frames, 21, 3) while it wrote
    # Where the finger points: the one axis that every client's joints give, on any mount.
    pointing: Floats


def path_of(clip: Clip, hand: Hand) -> Path:
    steps = np.ones(len(clip) - 1) if clip.clock is None else np.diff(clip.clock.astype(float))
    usual = np.sort(steps)[len(steps) // 2] if len(steps) else 0
    steps = steps.clip(0, None) / usual if usual > 0 else np.ones_like(steps)
    step_s = usual / 1e6 if clip.timestamps_us is not None and usual > 0 else 1 / UNTIMED_RATE_HZ

    # A few frames beyond a gap, at either end, are the hand arriving or leaving.
    stretch = np.concatenate([[0], np.cumsum(steps > _GAP_FRAMES)])
    frames = np.bincount(stretch)
    kept = np.flatnonzero(frames >= min(_STRAY_SHARE * len(clip), frames.max()))
    writing = (stretch >= kept[0]) & (stretch <= kept[-1])
    time = np.concatenate([[0], np.cumsum(steps.clip(1e-3, 3 * _GAP_FRAMES))])

    whole = anatomy.whole_hands(clip.joints) & writing
    has_all = 2 * np.count_nonzero(whole) > np.count_nonzero(writing)
    used = whole if has_all else writing
    joints, time = np.asarray(clip.joints[used], np.float32), time[used]
    given = None if clip.wrist is None else clip.wrist[used]
    if given is not None and not anatomy.is_wrist(given, joints[:, PALM]):
        given = None
    placed = _heels(joints, 1.0 if hand == "right" else -1.0) if has_all else given
    wrists = (
        [joints[:, PALM]] * 2 if placed is None else [placed if given is None else given, placed]
    )
    points = np.concatenate([joints[:, INDEX_TIP], joints[:, PALM], *wrists], axis=1, dtype=float)
    even = _smoothed(resample(time, points, STEPS + len(_SMOOTHING) - 1)).reshape(-1, 4, 3)
    return Path(
        even,
        max((time[-1] - time[0]) * step_s, 1e-3),
        Joints.ALL if has_all else Joints.TIP if placed is None else Joints.WRIST,
        joints if has_all else joints[:0],
        unit(even[:, 0].sum(axis=0) - even[:, 1].sum(axis=0)),
    )


@njit(cache=True)
def resample(at: Floats, values: Floats, count: int) -> Floats:
    """The rows of `values` at even steps of `at`, which rises."""
    even, row = np.empty((count, values.shape[1])), 0
    for step in range(count):
        now = at[0] + (at[-1] - at[0]) * step / (count - 1)
        while row + 2 < len(at) and at[row + 1] < now:
            row += 1
        after = min(row + 1, len(at) - 1)
        share = (now - at[row]) / max(at[after] - at[row], 1e-9)
        for column in range(values.shape[1]):
            before = values[row, column]
            even[step, column] = before + share * (values[after, column] - before)
    return even


def blur(points: int, sigma: float) -> Floats:
    """A matrix that leaves a curve's slow drift, without its strokes."""
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(points), np.arange(points)) / sigma) ** 2)
    matrix: Floats = weights / weights.sum(axis=1, keepdims=True)
    return matrix


def _smoothed(values: Floats) -> Floats:
    smooth: Floats = (
        np.lib.stride_tricks.sliding_window_view(values, len(_SMOOTHING), 0) @ _SMOOTHING
    )
    return smooth


@njit(cache=True)
def _heels(frames: Floats, side: float) -> Floats:
    heels = np.empty((len(frames), 3), np.float32)
    for frame, joints in enumerate(frames):
        across, forward, normal = palm_axes(joints)
        breadth = length(joints, KNUCKLES[1], KNUCKLES[4])
        for n in range(3):
            offset = _HEEL[0] * across[n] + _HEEL[1] * forward[n] + side * _HEEL[2] * normal[n]
            heels[frame, n] = joints[PALM, n] + breadth * offset
    return heels
