"""The named distances between a probe's holds and each reference's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from handgate_models.matching.poses.measures import (
    COLUMNS,
    EXEMPLARS,
    MEASURES,
    PLACEMENT_STEPS,
    STEPS,
    USED,
    WIDTH,
)
from handgate_models.matching.template import Bytes, Samples, Template
from handgate_models.matching.vectors import byte_distance
from handgate_models.skeleton import Floats, Ints


class Distance(NamedTuple):
    floor: float  # added before the logarithm: any closer is luck
    # What the logarithm weighs before any fitting, by tracker.
    first_generation: float = 0
    gemini: float = 0


DISTANCES = {
    # Each measure's mean difference from the nearest exemplars.
    **{name: Distance(0.01) for name in MEASURES},
    "size": Distance(0.004, 0.5),
    "build": Distance(0.005, 0.2),
    "thumb": Distance(0.03, 0.3, 0.2),
    "phalanges": Distance(0.01, 0, 0.5),
    "tips": Distance(0.01, 0.45),
    # What is left of each when the take's holds are averaged: the person's, not the pose's.
    **{f"mean_{name}": Distance(0.01) for name in MEASURES},
    "mean_size": Distance(0.01, 0.25, 0.2),
    "mean_build": Distance(0.01, 0, 0.3),
    "mean_phalanges": Distance(0.01, 0, 1.9),
    "mean_tips": Distance(0.01, 0, 0.6),
    # The fingers' posture as a whole, over the exemplars and for the closest.
    "posture": Distance(10, 1.0, 1.5),
    "closest": Distance(10, 0.8, 0.5),
    # The placement, which differs alike in any device's axes.
    "place": Distance(8, 1.3, 0.8),
    "heading": Distance(0.03, 0.3, 0.4),
    "normal": Distance(0.03, 0.1, 0.5),
}
FARTHEST_MM = 140  # any further off is just another place
# What a unit of each measure adds to `posture`.
POSTURE: dict[str, float] = {
    "knuckles": 45,
    "curl": 65,
    "splay": 200,
    "spread": 220,
    "thumb": 20,
    "gaps": 20,
    "reach": 70,
}

_FLOORS = np.array([distance.floor for distance in DISTANCES.values()], np.float32)
_GROUPS = len(MEASURES)
_GROUP_OF = np.concatenate([[i] * len(m.centres) for i, m in enumerate(MEASURES.values())])
_TO_MEAN = STEPS / np.bincount(_GROUP_OF)[_GROUP_OF]
_TO_POSTURE = np.zeros(WIDTH, np.float32)
_TO_POSTURE[:USED] = STEPS * np.array([POSTURE.get(name, 0) for name in MEASURES])[_GROUP_OF]
_SIZE = COLUMNS["size"].start
_COUNT = len(DISTANCES)
_MEAN_SIZE, _POSTURE, _CLOSEST, _PLACE = map(
    list(DISTANCES).index, ("mean_size", "posture", "closest", "place")
)
_FAR = np.int32(2**30)


def log_distances(probe: Template, references: Sequence[Template]) -> Floats:
    """(views, the probe's labels, references, DISTANCES). NaN where either side lacks the pose."""
    labels = {label: number for number, label in enumerate(probe.labels)}
    logs = np.full((len(probe.views), len(labels), len(references), _COUNT), np.nan, np.float32)
    for found, (view, shown) in zip(logs, probe.views.items(), strict=True):
        enrolled = [reference.views.get(view) for reference in references]
        if any(enrolled):
            # Where a pose was shown twice, the later try counts.
            rows = np.full(len(labels), -1)
            rows[[labels[pose] for pose in shown.poses]] = range(len(shown.poses))
            exemplars, placement = shown.arrays["exemplars"], shown.arrays["placement"]
            _distances(exemplars, placement, rows, *_stacked(enrolled, labels), found)
    logs[..., _PLACE] = np.minimum(logs[..., _PLACE], FARTHEST_MM)
    logs += _FLOORS
    return np.log(logs, out=logs)


def _stacked(
    enrolled: Sequence[Samples | None], labels: dict[str, int]
) -> tuple[Bytes, Ints, Ints, Ints]:
    present = [samples for samples in enrolled if samples]
    return (
        np.concatenate([samples.arrays["exemplars"] for samples in present]).reshape(-1, WIDTH),
        np.concatenate([samples.arrays["placement"] for samples in present]).reshape(-1, 9),
        np.array([labels.get(pose, -1) for samples in present for pose in samples.poses]),
        np.cumsum([0, *(len(samples.poses) if samples else 0 for samples in enrolled)]),
    )


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _distances(
    shown: Bytes,
    shown_placement: Ints,
    row_of_label: Ints,
    enrolled: Bytes,
    placement: Ints,
    label_of_hold: Ints,
    starts: Ints,
    found: Floats,
) -> None:
    """Reference i owns holds starts[i] to starts[i + 1], each of EXEMPLARS rows."""
    hold = np.empty((EXEMPLARS, WIDTH), np.uint8)
    nearest = np.empty(EXEMPLARS, np.int64)
    scratch = np.empty((2, len(enrolled)), np.int32)
    offsets = np.empty((len(row_of_label), WIDTH), np.float32)
    sums = np.empty(WIDTH, np.float32)
    for reference in range(len(starts) - 1):
        first, last = starts[reference] * EXEMPLARS, starts[reference + 1] * EXEMPLARS
        theirs, labels = (
            enrolled[first:last],
            label_of_hold[starts[reference] : starts[reference + 1]],
        )
        shared = _offsets(shown, row_of_label, theirs, labels, offsets)
        if not len(shared):
            continue
        # A visit's error of scale is common to its holds, so it is counted once.
        scale = np.median((offsets[shared, _SIZE] + offsets[shared, _SIZE + 1]) / 2)
        means = np.zeros(_GROUPS, np.float32)
        for column in range(USED):
            total = 0.0
            for label in shared:
                total += offsets[label, column]
            means[_GROUP_OF[column]] += abs(total) / len(shared) * _TO_MEAN[column]

        for label in shared:
            row, out = row_of_label[label], found[label, reference]
            for exemplar in range(EXEMPLARS):
                for column in range(WIDTH):
                    hold[exemplar, column] = shown[row, exemplar, column]
                if len(shared) > 2:
                    for column in (_SIZE, _SIZE + 1):
                        hold[exemplar, column] = min(
                            max(hold[exemplar, column] - scale + 0.5, 0), 255
                        )
            find_nearest(hold, theirs, scratch, nearest)

            out[:], sums[:] = 0, 0
            product, closest = 1.0, 1e9
            for exemplar in range(EXEMPLARS):
                match, posture = first + nearest[exemplar], np.float32(0)
                for column in range(WIDTH):
                    apart = abs(
                        np.float32(hold[exemplar, column]) - np.float32(enrolled[match, column])
                    )
                    sums[column] += apart
                    posture += apart * _TO_POSTURE[column]
                product, closest = product * (float(posture) + 1), min(closest, float(posture))
                for vector in range(3):
                    squared = 0.0
                    for axis in range(3 * vector, 3 * vector + 3):
                        squared += (
                            float(shown_placement[row, exemplar, axis]) - placement[match, axis]
                        ) ** 2
                    out[_PLACE + vector] += (
                        math.sqrt(squared) * PLACEMENT_STEPS[3 * vector] / EXEMPLARS
                    )
            for column in range(USED):
                out[_GROUP_OF[column]] += sums[column] * (_TO_MEAN[column] / EXEMPLARS)
            for group in range(_GROUPS):
                out[_GROUPS + group] = means[group]
            out[_MEAN_SIZE] = abs(scale) * STEPS[_SIZE]
            out[_POSTURE], out[_CLOSEST] = product ** (1 / EXEMPLARS), closest


@njit(cache=True, fastmath={"reassoc", "contract"})
def _offsets(
    shown: Bytes, row_of_label: Ints, theirs: Bytes, labels: Ints, offsets: Floats
) -> Ints:
    """Put in `offsets` how each hold's mean differs from that pose's. Gives the poses shared."""
    shared, count = np.empty(len(row_of_label), np.int64), 0
    mine, others = np.empty(WIDTH, np.int32), np.empty(WIDTH, np.int32)
    for label, row in enumerate(row_of_label):
        holds = 0
        mine[:], others[:] = 0, 0
        for hold in range(len(labels)):
            if row >= 0 and labels[hold] == label:
                holds += 1
                for exemplar in range(EXEMPLARS):
                    for column in range(WIDTH):
                        mine[column] += shown[row, exemplar, column]
                        others[column] += theirs[hold * EXEMPLARS + exemplar, column]
        if holds:
            for column in range(WIDTH):
                offsets[label, column] = np.float32(mine[column] - others[column]) / np.float32(
                    holds * EXEMPLARS
                )
            shared[count] = label
            count += 1
    return shared[:count]


@njit(cache=True)
def find_nearest(hold: Bytes, theirs: Bytes, scratch: Ints, nearest: Ints) -> None:
    """Put in `nearest` each exemplar's nearest row of `theirs`, of whatever pose."""
    to_first, near = scratch[0], scratch[1]
    radius, closest, count = np.int32(0), _FAR, 0
    for exemplar in range(1, EXEMPLARS):
        radius = max(radius, byte_distance(hold[0], hold[exemplar]))
    for row in range(len(theirs)):
        to_first[row] = byte_distance(hold[0], theirs[row])
        closest = min(closest, to_first[row])
    # By the triangle inequality, no other row can be the nearest to any exemplar.
    for row in range(len(theirs)):
        near[count] = row
        count += to_first[row] <= closest + 2 * radius
    for exemplar in range(EXEMPLARS):
        least = _FAR
        for number in range(count):
            distance = byte_distance(hold[exemplar], theirs[np.uint32(near[number])])
            if distance < least:
                least, nearest[exemplar] = distance, near[number]
