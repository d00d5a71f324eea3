"""Which pose a hold shows, and whether it is the one that was asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np
from numba import njit

from handgate_models.catalogue import KIOSK_POSES, POSES
from handgate_models.matching.gallery import Gallery, Shelf, sketch
from handgate_models.matching.holds import COLUMNS, STEPS, Bytes, describe
from handgate_models.matching.template import UNLABELLED, Template, View, pose_key
from handgate_models.synthetic import canonical_joints

_REACH = COLUMNS["reach"]
_SHAPE = slice(COLUMNS["knuckles"].start, _REACH.stop)
_EXAMPLES = 60  # sketches of a pose to look at, however large the gallery


def ranked_poses(gallery: Gallery, person: str | None) -> tuple[str, ...]:
    """The poses that most people enrolled, then in the kiosk's order."""
    people: dict[str, int] = {}
    if person in gallery.templates:
        people = dict.fromkeys(gallery.templates[person].poses, 1)
    else:
        for view, shelves in gallery.shelves.items():
            for pose, shelf in shelves.items():
                if view.credential == "poses" and pose != UNLABELLED:
                    people[pose] = max(people.get(pose, 0), shelf.people)
    order = {pose: rank for rank, pose in enumerate(KIOSK_POSES)}
    return tuple(
        sorted(people, key=lambda pose: (-people[pose], order.get(pose, len(order)), pose))
    )


def as_enrolled(probe: Template, gallery: Gallery, claimed: Template | None = None) -> Template:
    """Name each unlabelled hold after the nearest enrolled pose, and drop poses nobody enrolled."""
    views = {}
    for view, samples in probe.views.items():
        shelves = gallery.shelves.get(view, {})
        if claimed:
            theirs = claimed.views[view].poses if view in claimed.views else ()
            shelves = {pose: shelves[pose] for pose in theirs}
        if all(pose != UNLABELLED and pose in shelves for pose in samples.poses):
            views[view] = samples
        elif shelves:
            labels = zip(samples.poses, sketch(view, samples.values), strict=True)
            named = replace(samples, poses=tuple(_name(p, shown, shelves) for p, shown in labels))
            if rows := [row for row, pose in enumerate(named.poses) if pose in shelves]:
                views[view] = named.select(rows)
    return Template(views)


def _name(pose: str, shown: Bytes, shelves: Mapping[str, Shelf]) -> str:
    if pose != UNLABELLED:
        return pose if pose in shelves else UNLABELLED
    shape = shown[_SHAPE].astype(np.int16)
    return min(
        shelves, key=lambda p: np.abs(shelves[p].sketches[:_EXAMPLES, _SHAPE] - shape).sum(1).min()
    )


def poses_not_shown(probe: Template, gallery: Gallery, tolerance: float) -> set[str]:
    """The labels whose fingers, on no device, reach like that pose's picture or enrolled holds."""
    shown: dict[str, bool] = {}
    for view, samples in probe.views_of("poses").items():
        for pose, reach in zip(samples.poses, samples.values[:, :, _REACH], strict=True):
            if pose != UNLABELLED and not shown.get(pose):
                known, steps = list(_examples(gallery, view, pose)), tolerance * STEPS[_REACH.start]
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
    if shelf := gallery.shelves.get(view, {}).get(pose):
        yield shelf.sketches[:_EXAMPLES, _REACH]
    if pose in pictures():
        yield pictures()[pose]


@cache
def pictures() -> dict[str, Bytes]:
    """The reach of each pose that has a picture. Any other label means what people make of it."""
    return {
        pose_key(pose): describe(canonical_joints(pose)[None], "right")[:, _REACH] for pose in POSES
    }
