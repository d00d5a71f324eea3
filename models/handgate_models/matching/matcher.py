"""Decides who a take shows, among the people in memory."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import RLock

from handgate_models.catalogue import KIOSK_POSES
from handgate_models.decisions import Credential, Decision, ExpectedRates, Reason, Review
from handgate_models.matching import enrolment, parameters, prompts
from handgate_models.matching.comparison import best_of, compare, over_devices
from handgate_models.matching.forest import SUREST
from handgate_models.matching.gallery import Gallery
from handgate_models.matching.model import Model
from handgate_models.matching.quality import usable_clips
from handgate_models.matching.rates import expected_rates
from handgate_models.matching.template import Template
from handgate_models.takes import Device, Take

_SETUP_MEMORY_S = 3600
_MOST_SETUPS = 1000


@dataclass(frozen=True)
class _Evidence:
    person: str
    surprise: float
    credentials: tuple[Credential, ...]


class Matcher:
    """A score is -log10 of the share of strangers who would do as well: 2 means 1 in 100."""

    def __init__(self, model: Model, fpir: float = 0.01) -> None:
        self.model = model
        self.fpir = fpir
        self._gallery = Gallery()
        self._setups: dict[tuple[Device, str], float] = {}  # when each was last seen
        self._lock = RLock()

    def __len__(self) -> int:
        return len(self._gallery.templates)

    def __contains__(self, person: object) -> bool:
        return person in self._gallery.templates

    def add(self, person: str, template: Template) -> None:
        with self._lock:
            self._gallery.add(person, template)

    def add_all(self, templates: Mapping[str, Template]) -> None:
        for person, template in templates.items():
            self.add(person, template)

    def remove(self, person: str) -> None:
        with self._lock:
            self._gallery.remove(person)

    def use(self, model: Model) -> None:
        with self._lock:
            self.model = model

    def notice_setup(self, device: Device, setup: str) -> None:
        """Note a device in use. Rates are unverified while one differs from those calibrated."""
        with self._lock:
            self._setups[device, setup] = time.monotonic()
            if len(self._setups) > _MOST_SETUPS:  # callers choose the text, so it must not pile up
                del self._setups[next(iter(self._setups))]

    def prompts(self, person: str | None = None) -> tuple[str, ...]:
        with self._lock:
            return prompts.ranked_poses(self._gallery, person) or KIOSK_POSES

    def identify(
        self, take: Take, *, fpir: float | None = None, exchange: bool = False
    ) -> Decision:
        """With `exchange`, may ask for another pose; add it to the same take and ask again."""
        return self._decide(take, None, fpir or self.fpir, exchange)

    def verify(
        self, person: str, take: Take, *, fmr: float = 0.001, exchange: bool = False
    ) -> Decision:
        return self._decide(take, person, fmr, exchange)

    def review(self, takes: Sequence[Take], person: str | None = None) -> Review:
        """Judge takes before enrolling them. `person` is who they are to be added to, if anyone."""
        with self._lock:
            enrolled = self._gallery.templates.get(person) if person else None

            def likeliest(probe: Template) -> tuple[str, float] | None:
                evidence = self._weigh(prompts.as_enrolled(probe, self._gallery), None, set())
                return (evidence.person, evidence.surprise) if evidence else None

            return enrolment.review(takes, person, enrolled, self._gallery, self.model, likeliest)

    def expected_rates(
        self, *, fpir: float | None = None, claimed: bool = False
    ) -> list[ExpectedRates]:
        rate = fpir or (0.001 if claimed else self.fpir)
        with self._lock:
            recent = time.monotonic() - _SETUP_MEMORY_S
            self._setups = {setup: seen for setup, seen in self._setups.items() if seen > recent}
            return expected_rates(self.model, self._gallery, set(self._setups), rate, claimed)

    def _decide(self, take: Take, claimed: str | None, rate: float, exchange: bool) -> Decision:
        clips = usable_clips(take)
        if isinstance(clips, Reason):
            return Decision("retry", reason=clips)
        shown = Template.from_clips([(take.hand, clips)])
        with self._lock:
            gallery = self._gallery
            if not gallery.templates or (claimed is not None and claimed not in self):
                return Decision("unknown")
            theirs = None if claimed is None else gallery.templates[claimed]
            if all(
                view.hand != take.hand for view in (theirs.views if theirs else gallery.shelves)
            ):
                return Decision("retry", reason=Reason.WRONG_HAND)
            probe = prompts.as_enrolled(shown, gallery, theirs)
            wrong = prompts.poses_not_shown(probe, gallery, parameters.POSE_TOLERANCE)
            if 2 * len(wrong) > len(probe.poses):
                return Decision("retry", reason=Reason.WRONG_POSE)
            evidence = self._weigh(probe, claimed, wrong)
            if evidence is None:
                return Decision("retry", reason=Reason.NO_SHARED_POSE)
            next_pose = None
            if exchange and probe.poses:
                most = len(theirs.poses) if theirs else max(gallery.pose_counts)
                rate, next_pose = _spend(rate, probe.poses, self.prompts(evidence.person), most)
                if len(probe.poses) >= parameters.HOPELESS_AFTER_POSES and evidence.surprise < 0:
                    next_pose = None
        return _verdict(evidence, rate, next_pose)

    def _weigh(self, probe: Template, claimed: str | None, wrong: set[str]) -> _Evidence | None:
        found = [self._weigh_one(probe, kind, claimed, wrong) for kind in probe.credentials]
        if len(found) < 2:
            return found[0] if found else None
        # Fisher's method. A credential that points at someone else counts as no evidence.
        best = max(found, key=lambda evidence: evidence.surprise)
        agreeing = [evidence for evidence in found if evidence.person == best.person]
        total = best.surprise + sum(max(0, e.surprise) for e in agreeing if e is not best)
        surprise = total - math.log10(1 + max(0, total) * math.log(10))
        backing = (e.credentials[0] for e in agreeing if e is best or e.surprise > 1)
        return _Evidence(best.person, surprise, tuple(backing))

    def _weigh_one(
        self, probe: Template, credential: Credential, claimed: str | None, wrong: set[str]
    ) -> _Evidence:
        if claimed is None:
            people, sharing = self._gallery.shortlist(probe, credential)
        else:
            people = self._gallery.cohort(probe, credential, claimed)
            sharing = len(people)
        comparison = compare(probe, [self._gallery.templates[p] for p in people], credential)
        found, score = best_of(
            over_devices(comparison.distances),
            lambda few: over_devices(comparison.opinions(self.model.judge, few))[:, few],
            SUREST if credential == "poses" else math.inf,
        )
        best = int(found)
        surprise = self.model.surprise(
            credential,
            float(score),
            devices=comparison.devices(best),
            poses=len(comparison.shared_poses(best) - wrong),
            people=sharing,
        )
        if claimed is None:
            return _Evidence(people[best], surprise, (credential,))
        # A stranger's luck falls on the claimed person once in as many times as there are rivals.
        surprise = surprise + math.log10(sharing) if best == 0 else min(0.0, -surprise)
        return _Evidence(claimed, surprise, (credential,))


def _spend(
    rate: float, shown: Sequence[str], enrolled: Sequence[str], most: int
) -> tuple[float, str | None]:
    """This look's share of the error rate, and the pose to ask for if it doesn't suffice.

    The last look gets half and the earlier ones share the rest, so all of them add up to `rate`.
    """
    looks = min(parameters.EXCHANGE_POSES, most)
    left = [pose for pose in enrolled if pose not in shown]
    if looks <= 1:
        return rate, None
    if len(shown) >= looks or not left:
        return rate / 2, None
    return rate / 2 / (looks - 1), left[0]


def _verdict(evidence: _Evidence, rate: float, next_pose: str | None) -> Decision:
    threshold = -math.log10(rate)
    accepted = evidence.surprise >= threshold
    asks = next_pose is not None and not accepted
    return Decision(
        "match" if accepted else "retry" if asks else "unknown",
        person=evidence.person if accepted else None,
        candidate=evidence.person,
        score=evidence.surprise,
        threshold=threshold,
        reason=Reason.ANOTHER_POSE if asks else None,
        next_pose=next_pose if asks else None,
        credentials=evidence.credentials,
    )
