"""An average adult's hand, and the catalogue's poses as it makes them."""

import numpy as np

from handgate_models.catalogue import pose_named
from handgate_models.hpbm import Anatomy, decode, encode
from handgate_models.skeleton import KNUCKLES, Floats
from handgate_models.takes import Hand


def _average_anatomy() -> Anatomy:
    """Round figures, as Gemini reports them, in millimetres."""
    joints = np.zeros((21, 3))
    joints[KNUCKLES] = [[-25, -10, 47], [-19, 2, -27], [0, 1, -25], [21, 1, -16], [35, 3, -2]]
    palm = encode(joints).anatomy
    lengths = palm.lengths.reshape(5, 4)
    lengths[:, 1:] = [[50, 29, 20], [35, 22, 17], [39, 26, 18], [37, 23, 16], [28, 19, 14]]
    return palm


AVERAGE_ANATOMY = _average_anatomy()
WRIST = np.array([2.0, -3.0, 62.0])  # from the palm centre


def posture_of(pose: str) -> Floats:
    """(5, 3, 2) radians: each bone's flexion and abduction."""
    angles = np.radians(pose_named(pose).fingers)
    posture = np.zeros((5, 3, 2))
    posture[..., 0], posture[:, 0, 1] = angles[:, :3], angles[:, 3]
    return posture


def canonical_joints(pose: str, hand: Hand = "right") -> Floats:
    """(21, 3) joints of the average hand: palm at the origin facing -y, fingers towards -z."""
    return decode(AVERAGE_ANATOMY, posture_of(pose), hand)
