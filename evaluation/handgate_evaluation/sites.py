"""A fresh site for one fold, driven as the service drives the matcher."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np

from handgate_evaluation.forgeries import FORGERIES, forge
from handgate_evaluation.splits import SEED
from handgate_evaluation.trials import MAIN, RANKS
from handgate_models.decisions import Decision
from handgate_models.matching import REFIT_PEOPLE, Matcher, Model, Template, refit, template_of
from handgate_models.takes import Take
from handgate_sensor.recordings import RecordedTake
from handgate_sensor.recordings.columns import HAND_LABELS

Item = TypeVar("Item")
Trial: TypeAlias = dict[str, object]

# How many of a fold's people take a turn in the small galleries, and are claimed by strangers.
SAMPLED_PEOPLE = 20
_FORGED_PROBES = 200


@dataclass(frozen=True)
class Fold:
    number: int
    strangers: tuple[str, ...]
    fpir: float
    thorough: bool  # every condition, and not only the main one


def spread(items: Iterable[Item], most: int) -> list[Item]:
    every = list(items)
    kept = min(len(every), most)
    return [every[i * len(every) // kept] for i in range(kept)]


class Site:
    """A fresh service at which `gallery` has enrolled, and `handgate train` has run."""

    def __init__(self, starter: Model, gallery: Mapping[str, Sequence[Take]], fold: Fold) -> None:
        self._fold, self._applicants = fold, gallery
        self._matcher = Matcher(starter, fpir=fold.fpir)
        self._enrolled: dict[str, Template] = {}
        for person, takes in gallery.items():
            if self._matcher.review(takes).refusal is None:
                self._enrolled[person] = template_of(takes)
                self._matcher.add(person, self._enrolled[person])
        if self._enrolled:
            sample = {person: gallery[person] for person in spread(self._enrolled, REFIT_PEOPLE)}
            refitted = refit(starter, sample, starter)
            if refitted.better:
                self._matcher.use(refitted.model)

    def identify(self, condition: str, probes: Iterable[RecordedTake]) -> Iterator[Trial]:
        for probe in self._visitors(probes):
            decision = self._matcher.identify(probe.take)
            rank = self._rank(probe, decision.candidate) if condition == MAIN else None
            yield self._trial(condition, probe, decision) | {"rank": rank}

    def verify(self, condition: str, probes: Iterable[RecordedTake]) -> Iterator[Trial]:
        """Enrolled people claim their own names, and strangers claim the enrolled people's."""
        others = spread(self._enrolled, SAMPLED_PEOPLE)
        for probe in self._visitors(probes):
            for claimed in (
                others if probe.subject in self._fold.strangers else [str(probe.subject)]
            ):
                yield self._trial(condition, probe, self._matcher.verify(claimed, probe.take))

    def forge(self, probes: Iterable[RecordedTake]) -> Iterator[Trial]:
        """Someone else forges each enrolled person's signature, with their name and without."""
        random = np.random.default_rng([SEED, self._fold.number])
        signed = [p for p in self._visitors(probes) if any(c.is_signature for c in p.take.clips)]
        for victim in spread((p for p in signed if p.subject in self._enrolled), _FORGED_PROBES):
            forgers = [
                p for p in signed if p.subject != victim.subject and p.take.hand == victim.take.hand
            ]
            if not forgers:
                continue
            forger = forgers[random.integers(len(forgers))]
            for name, kind in FORGERIES.items():
                forged = replace(victim, take=forge(kind, victim.take, forger.take, random))
                decisions = {
                    name: self._matcher.verify(str(victim.subject), forged.take),
                    f"{name}_identify": self._matcher.identify(forged.take),
                }
                for condition, decision in decisions.items():
                    yield trial(condition, self._fold.number, forged, decision, stranger=True)

    def exchange(self, probes: Iterable[RecordedTake]) -> Iterator[Trial]:
        """Show a take's poses one by one, the one asked for first, until there is an answer."""
        prompts = [pose.casefold() for pose in self._matcher.prompts()]
        for probe in self._visitors(probes):
            clips = [clip for clip in probe.take.clips if not clip.is_signature]
            left = list(dict.fromkeys(clip.pose for clip in clips))
            shown, asked = Take(probe.take.hand, ()), prompts
            while left:
                wanted = (p for name in asked for p in left if p and p.casefold() == name)
                pose = next(wanted, left[0])
                left.remove(pose)
                shown = replace(shown, clips=(*shown.clips, *(c for c in clips if c.pose == pose)))
                decision = self._matcher.identify(shown, exchange=True)
                if decision.outcome != "retry":
                    break
                asked = [(decision.next_pose or "").casefold(), *prompts]
            if clips:
                yield self._trial("exchange", replace(probe, take=shown), decision)

    def _visitors(self, probes: Iterable[RecordedTake]) -> Iterator[RecordedTake]:
        strangers = self._fold.strangers
        return (p for p in probes if p.subject in self._applicants or p.subject in strangers)

    def _rank(self, probe: RecordedTake, candidate: str | None) -> int | None:
        """/identify names only the best person, so the next best is found by taking them out."""
        ahead: list[str] = []
        if probe.subject not in self._enrolled:
            return None
        while candidate is not None and candidate != probe.subject and len(ahead) < RANKS:
            ahead.append(candidate)
            self._spare.remove(candidate)
            candidate = self._spare.identify(probe.take).candidate
        for person in ahead:
            self._spare.add(person, self._enrolled[person])
        return len(ahead) + 1 if candidate == probe.subject else None

    @cached_property
    def _spare(self) -> Matcher:
        matcher = Matcher(self._matcher.model)
        matcher.add_all(self._enrolled)
        return matcher

    def _trial(self, condition: str, probe: RecordedTake, decision: Decision) -> Trial:
        stranger = probe.subject in self._fold.strangers
        refused = not stranger and probe.subject not in self._enrolled
        return trial(
            condition, self._fold.number, probe, decision, stranger=stranger, refused=refused
        )


def trial(
    condition: str,
    fold: int,
    probe: RecordedTake,
    decision: Decision,
    *,
    stranger: bool,
    refused: bool = False,
) -> Trial:
    retry = decision.outcome == "retry"
    return {
        "condition": condition,
        "fold": fold,
        "person": probe.subject,
        "take": probe.name,
        "hand": HAND_LABELS[probe.take.hand],
        "poses": list(dict.fromkeys(clip.pose for clip in probe.take.clips)),
        "devices": list(dict.fromkeys(clip.device for clip in probe.take.clips)),
        "stranger": stranger,
        "candidate": None if retry else decision.candidate,
        "score": None if retry or refused else decision.score,
        "accepted": decision.outcome == "match",
        "retry": retry,
        "refused": refused,
    }
