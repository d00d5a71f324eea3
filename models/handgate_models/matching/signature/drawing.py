"""What the fingertip draws, as a trace that ignores place, size, frame rate and pace.

Every step here turns with its input, so two traces are as far apart on one mount as on another.
"""

import numpy as np

from handgate_models.matching.signature.path import Path, blur, resample
from handgate_models.matching.template import Bytes
from handgate_models.skeleton import Floats

POINTS = 128
CHANNELS = 12  # place, detail, velocity and direction, each in the device's three axes
STEPS = 24.0  # to one unit of a channel

MIN_TURNS = 3.0  # full turns of the pen's heading; a circle has one
MIN_SPAN_MM = 25.0

DEPTH_WEIGHT = 0.35  # people control depth far less than the writing plane
_WEIGHTS = np.array([0.8, 0.8, 0.5])[:, None, None]  # of place, detail and velocity
_DIRECTION_WEIGHT = 1.6


_DRIFT = blur(POINTS, POINTS / 20)


def trace(path: Path) -> Bytes:
    """(POINTS, CHANNELS)."""
    tip, pointing = path.points[:, 0], path.pointing
    velocity = np.gradient(tip, axis=0)
    speed = np.linalg.norm(velocity, axis=1)
    # Half by time and half by distance, so that neither a pause nor a flourish takes over.
    progress = np.cumsum(1 + speed / (speed.mean() + 1e-9))
    even = resample(progress, np.concatenate([tip - tip.mean(axis=0), velocity], axis=1), POINTS)
    flatten = np.eye(3) - (1 - DEPTH_WEIGHT) * np.outer(pointing, pointing)
    place, velocity = even[:, :3] @ flatten, even[:, 3:] @ flatten
    place -= place.mean(axis=0)
    speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    channels = [
        *_WEIGHTS * _whitened(np.stack([place, place - _DRIFT @ place, velocity])),
        _DIRECTION_WEIGHT * velocity / (speed + 0.2 * speed.mean() + 1e-9),
    ]
    traced: Bytes = (np.concatenate(channels, axis=1) * STEPS + 128.5).clip(0, 255).astype(np.uint8)
    return traced


def sketch(traces: Bytes) -> Bytes:
    """(traces, 64): the place along the way, coarse enough to compare without warping."""
    sketches = np.zeros((len(traces), 64), np.uint8)
    outline = traces[:, 1:-1, :3].reshape(len(traces), 21, -1, 3).mean(axis=2)
    sketches[:, :63] = outline.reshape(len(traces), -1)
    return sketches


def is_personal(path: Path) -> bool:
    """False for a line, a circle, a wave or a twitch, however often it is repeated."""
    tip = path.points[:, 0] - path.points[:, 0].mean(axis=0)
    spreads, axes = np.linalg.svd(tip, full_matrices=False)[1:]
    flat = tip @ axes[:2].T
    span = np.ptp(flat[:, 0])
    if span < MIN_SPAN_MM or spreads[1] < 0.05 * spreads[0]:
        return False
    # Strokes of a fixed length step over tremor and over a hand that hovers.
    corners = [flat[0]]
    for point in flat:
        if np.hypot(*(point - corners[-1])) > 0.04 * span + 2:
            corners.append(point)
    strokes = np.diff(corners, axis=0)
    heading = np.unwrap(np.arctan2(strokes[:, 1], strokes[:, 0]))
    turns = np.abs(np.diff(heading)).sum() / (2 * np.pi)
    radius = np.linalg.norm(flat / flat.std(axis=0), axis=1)
    return bool(turns >= MIN_TURNS and radius.std() > 0.15 * radius.mean())


def _whitened(curves: Floats) -> Floats:
    """Even out each curve's principal axes, but not so far that a flat one's noise is blown up."""
    centred = curves - curves.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.swapaxes(1, 2) @ centred / POINTS)
    variances = variances.clip(0)
    spreads = np.sqrt(variances) + 0.25 * np.sqrt(variances.sum(axis=1, keepdims=True)) + 1e-9
    white: Floats = curves @ ((axes / spreads[:, None]) @ axes.swapaxes(1, 2))
    return white
