"""The error rates that an operator may expect, and how far to trust them."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TypeAlias

import numpy as np

from handgate_models.decisions import ExpectedRates
from handgate_models.matching import parameters
from handgate_models.matching.gallery import Gallery
from handgate_models.matching.modalities import MODALITIES
from handgate_models.matching.modality import Modality
from handgate_models.matching.model import Model, Part
from handgate_models.matching.template import Tracker
from handgate_models.takes import Device

Setups: TypeAlias = set[tuple[Device, str]]

_CURVE_RATES = np.logspace(-5, -1, 17)


def expected_rates(
    model: Model, gallery: Gallery, setups: Setups, rate: float, claimed: bool
) -> list[ExpectedRates]:
    return [_rates(each, model, gallery, setups, rate, claimed) for each in MODALITIES.values()]


def _rates(
    modality: Modality, model: Model, gallery: Gallery, setups: Setups, rate: float, claimed: bool
) -> ExpectedRates:
    views = [view for view in gallery.tables if view.credential == modality.credential]
    enrolled = [each for each in gallery.references.values() if any(v in each.views for v in views)]
    trackers = Counter(
        each.views[v].tracker for each in islice(enrolled, 100) for v in views if v in each.views
    )
    usual = (*(tracker for tracker, _ in trackers.most_common(1)), *reversed(Tracker))
    part = next(part for tracker in usual if (part := model.part_for(modality.credential, tracker)))
    sharing = max((t.people for view in views for t in gallery.tables[view].values()), default=1)
    scores = np.array(part.mated_scores) - (0 if claimed else math.log10(sharing))
    measured = len(scores) >= parameters.FEWEST_MATED_TRIALS

    def misses(at: float) -> float:
        # n trials can't measure a rate below 1/n.
        return max(float(np.mean(scores < -math.log10(at))), 1 / len(scores))

    doubts = list(_doubts(model, part, setups))
    return ExpectedRates(
        credential=modality.credential,
        people=len(enrolled),
        threshold=-math.log10(rate),
        fpir=rate,
        watcher_rate=modality.watcher_rate,
        fnir=misses(rate) if measured else None,
        verified=not doubts,
        calibration_people=part.people,
        stranger_trials=part.stranger_takes,
        genuine_trials=len(scores),
        notes=(*doubts, *_limits(part, measured, rate)),
        curve=tuple((float(at), misses(at)) for at in _CURVE_RATES if measured),
    )


def _doubts(model: Model, part: Part, setups: Setups) -> Iterator[str]:
    """Why the rates are not verified."""
    local = model.is_local(part)
    if not local:
        yield f"The thresholds come from other people and devices ({', '.join(part.sources)})."
    if not local or part.people < parameters.VERIFIED_PEOPLE:
        yield f"Verifying needs {parameters.VERIFIED_PEOPLE} enrolled people and a refit."
    if local and not setups <= set(part.setups):
        yield (
            "A device or its tracking mode is not one that people enrolled on. Add takes from it, "
            "then refit."
        )


def _limits(part: Part, measured: bool, rate: float) -> Iterator[str]:
    if not measured:
        fewest = parameters.FEWEST_MATED_TRIALS
        yield f"FNIR is unknown until a refit has tried {fewest} of this site's takes."
    else:
        length = f" of {part.mated_poses} poses" if part.mated_poses > 1 else ""
        yield f"FNIR is measured on this site's enrolment takes{length}. Later visits may do worse."
    if rate * part.stranger_takes < 3:
        yield (
            f"{part.stranger_takes} takes are too few to observe a rate of {rate:.2%}. "
            "It is read from a curve fitted to the strangers' highest scores."
        )
