"""Takes as they might have been on another day, or on another mount."""

from dataclasses import replace

import numpy as np

from handgate_models.skeleton import PALM
from handgate_models.takes import Clip, Take

RESIZE = 0.05  # the standard deviation of the factor

_QUARTER_TURN_ABOUT_Z = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]], np.float32)
_SHIFT_MM = np.array([-200, 250, 30], np.float32)


def resized(take: Take, random: np.random.Generator) -> Take:
    """The hand scaled about its palm, as a tracker's error of scale would."""
    factor = np.float32(random.normal(1, RESIZE))

    def scaled(clip: Clip) -> Clip:
        palm = clip.joints[:, PALM]
        wrist = None if clip.wrist is None else palm + factor * (clip.wrist - palm)
        return replace(
            clip, joints=palm[:, None] + factor * (clip.joints - palm[:, None]), wrist=wrist
        )

    return replace(take, clips=tuple(map(scaled, take.clips)))


def sideways(take: Take) -> Take:
    """As a device at the person's side would see it. A second device changes roles with it."""

    def turned(clip: Clip) -> Clip:
        normal, direction, wrist = (
            None if vectors is None else vectors @ _QUARTER_TURN_ABOUT_Z
            for vectors in (clip.palm_normal, clip.palm_direction, clip.wrist)
        )
        return replace(
            clip,
            joints=clip.joints @ _QUARTER_TURN_ABOUT_Z + _SHIFT_MM,
            device="Vertical" if clip.device == "Horizontal" else "Horizontal",
            palm_normal=normal,
            palm_direction=direction,
            wrist=None if wrist is None else wrist + _SHIFT_MM,
        )

    return replace(take, clips=tuple(map(turned, take.clips)))
