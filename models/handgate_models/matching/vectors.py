"""Helpers for compiled loops. Three-vectors are tuples, which stay in registers."""

import math
from typing import TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

from handgate_models.skeleton import KNUCKLES, PALM, Floats

Vector: TypeAlias = tuple[float, float, float]

_SHORTEST_MM = 1e-3


@njit(cache=True)
def from_to(joints: Floats, start: int, end: int) -> Vector:
    a, b = joints[start], joints[end]
    return float(b[0] - a[0]), float(b[1] - a[1]), float(b[2] - a[2])


@njit(cache=True)
def plus(a: Vector, times: float, b: Vector) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@njit(cache=True)
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True)
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(cache=True)
def norm(a: Vector) -> float:
    """Never zero, since a tracker may squash a bone to nothing."""
    return max(math.sqrt(dot(a, a)), _SHORTEST_MM)


@njit(cache=True)
def unit(a: Vector) -> Vector:
    return plus((0.0, 0.0, 0.0), 1 / norm(a), a)


@njit(cache=True)
def length(joints: Floats, start: int, end: int) -> float:
    return norm(from_to(joints, start, end))


@njit(cache=True)
def along(joints: Floats, start: int, end: int) -> Vector:
    return unit(from_to(joints, start, end))


@njit(cache=True)
def angle(a: Vector, b: Vector) -> float:
    """Between unit vectors."""
    return math.acos(min(max(dot(a, b), -1.0), 1.0))


@njit(cache=True)
def palm_axes(joints: Floats) -> tuple[Vector, Vector, Vector]:
    """From index to pinky, along the hand, and out of a right hand's palm."""
    thumb, index, pinky = KNUCKLES[0], KNUCKLES[1], KNUCKLES[4]
    across = along(joints, index, pinky)
    forward = plus(from_to(joints, PALM, index), 1.0, from_to(joints, thumb, pinky))
    forward = unit(plus(forward, -dot(forward, across), across))
    return across, forward, cross(forward, across)


@njit(cache=True, inline="always")
def byte_distance(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> np.int32:
    """The sum of 64 absolute differences. In 32 bits it compiles to one instruction for 32."""
    total = np.int32(0)
    for column in range(64):
        total = np.int32(total + np.int32(abs(np.int32(np.int32(a[column]) - np.int32(b[column])))))
    return total
