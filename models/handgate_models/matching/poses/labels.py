"""Which pose a hold shows, and whether it is the one that was asked for."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from numba import njit

from handgate_models.average_hand import canonical_joints
from handgate_models.catalogue import POSES, UNLABELLED
from handgate_models.matching.gallery import Gallery, SketchTable
from handgate_models.matching.poses.measures import COLUMNS, MEASURES, describe
from handgate_models.matching.template import Bytes, Samples, Template, View

_REACH = COLUMNS["reach"]
_POSTURE = slice(COLUMNS["knuckles"].start, _REACH.stop)
_EXAMPLES = 60  # sketches of a pose to look at, however large the gallery


def sketch(samples: Samples) -> Bytes:
    exemplars = samples.arrays["exemplars"]
    means: Bytes = (exemplars.sum(axis=1, dtype=np.uint16) // exemplars.shape[1]).astype(np.uint8)
    return means


def as_enrolled(probe: Template, gallery: Gallery, claimed: Template | None) -> Template:
    """Name each unlabelled hold after the nearest enrolled pose, and drop poses nobody enrolled."""
    views = {}
    for view, samples in probe.views.items():
        tables = gallery.tables.get(view, {})
        if claimed:
            theirs = claimed.views[view].poses if view in claimed.views else ()
            tables = {pose: tables[pose] for pose in theirs}
        if all(pose != UNLABELLED and pose in tables for pose in samples.poses):
            views[view] = samples
        elif tables:
            holds = zip(samples.poses, sketch(samples), strict=True)
            names = tuple(_name(pose, shown, tables) for pose, shown in holds)
            if rows := [row for row, name in enumerate(names) if name in tables]:
                named = Samples(samples.arrays, names, samples.takes, samples.tracker)
                views[view] = named.select(rows)
    return Template(views)


def _name(pose: str, shown: Bytes, tables: Mapping[str, SketchTable]) -> str:
    if pose != UNLABELLED:
        return pose if pose in tables else UNLABELLED

    def distance(name: str) -> int:
        known = tables[name].sketches[:_EXAMPLES, _POSTURE]
        return int(np.abs(known - shown[_POSTURE].astype(np.int16)).sum(axis=1).min())

    return min(tables, key=distance)


def poses_not_shown(probe: Template, gallery: Gallery, tolerance: float) -> set[str]:
    """The labels whose fingers, on no device, reach like that pose's picture or enrolled holds."""
    shown: dict[str, bool] = {}
    steps = tolerance / MEASURES["reach"].step
    for view, samples in probe.views.items():
        for pose, reach in zip(
            samples.poses, samples.arrays["exemplars"][..., _REACH], strict=True
        ):
            if pose != UNLABELLED and not shown.get(pose):
                known = list(_examples(gallery, view, pose))
                shown[pose] = not known or any(_is_near(reach, each, steps) for each in known)
    return {pose for pose, was_shown in shown.items() if not was_shown}


@njit(cache=True)
def _is_near(shown: Bytes, known: Bytes, steps: float) -> bool:
    for a, b in np.ndindex(len(shown), len(known)):
        worst = np.int64(0)
        for finger in range(shown.shape[1]):
            worst = max(worst, abs(np.int64(shown[a, finger]) - np.int64(known[b, finger])))
        if worst <= steps:
            return True
    return False


def _examples(gallery: Gallery, view: View, pose: str) -> Iterator[Bytes]:
    """A label that the catalogue lacks means what people make of it."""
    if table := gallery.tables.get(view, {}).get(pose):
        yield table.sketches[:_EXAMPLES, _REACH]
    if pose in POSES:
        yield _picture(pose)


@cache
def _picture(pose: str) -> Bytes:
    return describe([canonical_joints(pose)[None]], "right")["exemplars"][0, :, _REACH]
