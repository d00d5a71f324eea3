"""Score normalisation: a likeness counts for less where the probe is like other people too."""

import numpy as np
from numpy.typing import NDArray

from handgate_models.matching.parameters import BACKGROUND_PEOPLE, LENIENCE
from handgate_models.skeleton import Floats, Ints


def normalise(similarity: Floats, cohort: NDArray[np.bool_]) -> tuple[Floats, Ints, Floats]:
    """Each reference's soft mean over its shared labels, their count, and its cohort's size.

    `similarity` is (labels, references), and `cohort` marks some references. Nobody is in their
    own cohort. With an empty one the model's usual stranger, who has 0, is all the background.
    """
    shared = ~np.isnan(similarity)
    members = shared & cohort
    likelihood = np.where(shared, np.exp(similarity, dtype=float), 0)
    others = members.sum(axis=1, keepdims=True) - members
    total = (likelihood * members).sum(axis=1, keepdims=True) - likelihood * members
    ratios = likelihood * (others + BACKGROUND_PEOPLE) / (total + BACKGROUND_PEOPLE)
    labels = shared.sum(axis=0)
    each = 1 / np.maximum(labels, 1)
    mean = np.log((ratios**LENIENCE).sum(axis=0) * each + 1e-30) / LENIENCE
    return mean, labels, (others * shared).sum(axis=0) * each
