"""Hands to test with."""

import numpy as np
from scipy.spatial.transform import Rotation

from handgate_models.average_hand import AVERAGE_ANATOMY, WRIST, canonical_joints
from handgate_models.hpbm import Target, generate_hands, random_views

PALM_ROOTED = Target(AVERAGE_ANATOMY, "right")
WRIST_ROOTED = Target.of(1.1 * np.concatenate([[WRIST], canonical_joints("C")[1:]]), "right")


def some_hands(target=PALM_ROOTED, count=50, seed=0):
    """Plausible postures, at random places before a camera."""
    return random_views(generate_hands(target, count, plausible=True, seed=seed), seed=seed).joints


def moved(joints, seed):
    random = np.random.default_rng(seed)
    turn = Rotation.from_quat(random.normal(size=4)).as_matrix()
    return joints @ turn + random.normal(0, 300, 3)


def worst_mm(a, b):
    return np.linalg.norm(a - b, axis=-1).max()
