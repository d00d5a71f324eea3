"""Fuses the distances into a similarity, and has the forest judge the fingers' posture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from handgate_models.matching.forest import Forest
from handgate_models.matching.modality import Comparator, Comparison
from handgate_models.matching.poses.distances import DISTANCES, POSTURE, log_distances
from handgate_models.matching.poses.measures import COLUMNS
from handgate_models.matching.template import Template
from handgate_models.skeleton import Floats, Ints

FOREST_WEIGHT = 0.25

# Size and place are left out: they stay put within one sitting, and a forest would rely on that.
_JUDGED = [list(DISTANCES).index(name) for name in (*POSTURE, "posture", "closest")]


class PoseComparator(Comparator):
    credential: Literal["poses"] = "poses"
    weights: dict[str, float]  # of each distance's logarithm
    background: float  # the weighted sum for a fairly like stranger

    def compare(self, probe: Template, references: Sequence[Template]) -> "PoseComparison":
        logs = log_distances(probe, references)
        by_view = self.background - logs @ self._weights
        devices = np.count_nonzero(~np.isnan(by_view).all(axis=1), axis=0)
        return PoseComparison(over_devices(by_view), devices, probe, logs, by_view, self.forest)

    @cached_property
    def _weights(self) -> Floats:
        return np.array([self.weights[name] for name in DISTANCES], np.float32)


@dataclass(frozen=True, eq=False)
class PoseComparison(Comparison):
    probe: Template
    logs: Floats  # (views, labels, references, DISTANCES)
    by_view: Floats  # the similarity, likewise
    forest: Forest | None

    def opinions(self, references: Ints) -> Floats:
        compared = ~np.isnan(self.by_view[:, :, references])
        if self.forest is None:
            return np.zeros(len(references))
        opinions = np.zeros(compared.shape)
        opinions[compared] = self.forest.log_odds(self.forest_features(references)[compared])
        mean: Floats = opinions.sum(axis=(0, 1)) / compared.sum(axis=(0, 1))
        return FOREST_WEIGHT * mean

    def forest_features(self, references: Ints) -> Floats:
        """Beside the distances, the kind of hold: a fist hides more than an open hand does."""
        logs = self.logs[:, :, references]
        features = np.zeros((*logs.shape[:-1], len(_JUDGED) + 3), np.float32)
        features[..., :-3], features[..., -3] = logs[..., _JUDGED], self.by_view[:, :, references]
        labels = self.probe.labels
        for of_view, samples in zip(features, self.probe.views.values(), strict=True):
            exemplars = samples.arrays["exemplars"].astype(np.float32)
            openness = exemplars[..., COLUMNS["reach"]].sum(axis=(1, 2))
            unsteadiness = np.abs(exemplars[:, 1:] - exemplars[:, :-1]).sum(axis=(1, 2))
            rows = [labels.index(pose) for pose in samples.poses]
            of_view[rows, :, -2], of_view[rows, :, -1] = (
                openness[:, None],
                np.log1p(unsteadiness)[:, None],
            )
        return features


def over_devices(values: Floats) -> Floats:
    """The devices watch the same moment, so their evidence is averaged and not added."""
    mean: Floats = (np.fmin.reduce(values) + np.fmax.reduce(values)) / 2  # there are two at most
    return mean
