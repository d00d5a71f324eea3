"""Builds a starter model from recordings, and refits it on a site's own people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from handgate_models.catalogue import KIOSK_POSES
from handgate_models.decisions import Credential
from handgate_models.matching import parameters
from handgate_models.matching.calibration import Calibration, Tail
from handgate_models.matching.comparison import Judge
from handgate_models.matching.credits import credit_for
from handgate_models.matching.forest import export, log_odds
from handgate_models.matching.model import Model, ModelError, Part, blend, fingerprints
from handgate_models.matching.pairs import cross_fit, revisit
from handgate_models.matching.template import Template
from handgate_models.matching.trials import Probe, Trials
from handgate_models.synthetic import SyntheticPerson
from handgate_models.takes import DEVICES, Device, Take

People: TypeAlias = Mapping[str, Sequence[Take]]

_CREDENTIALS: tuple[Credential, ...] = get_args(Credential)
_MOST_PROBES = 400
_SYNTHETIC_SEED = 2**31  # no cohort that a user generates to evaluate on is likely to share it
_JUDGED_RATE = 0.01
_NOTICEABLE = 0.03  # a smaller change in the share of misses is noise


@dataclass(frozen=True)
class Refit:
    model: Model
    better: bool
    summary: str


def build_starter(sources: Mapping[str, People]) -> Model:
    """Each person's first takes enrol and the rest probe, so give takes in the order made."""
    parts = [_starter_part(name, people, "recordings") for name, people in sources.items()]
    return Model([*parts, _starter_part("synthetic", _synthetic_people(), "synthetic")])


def refit(starter: Model, gallery: People, current: Model | None = None) -> Refit:
    """Fit a forest and thresholds on the gallery's people. It keeps nothing of `current`."""
    chosen = list(gallery.values())[: parameters.REFIT_PEOPLE]
    takes = [take for person in chosen for take in person]
    base = starter.without(takes)
    templates = [Template.from_takes(person) for person in chosen]
    calibrations, onnx, worse = {}, None, []
    for credential in _CREDENTIALS:
        people = [template for template in templates if credential in template.credentials]
        if len(people) < parameters.MIN_REFIT_PEOPLE:
            continue
        probes = _thin([p for i, own in enumerate(people) for p in _probes(i, own, credential)])
        calibration, forests, trials = _calibrate_site(
            base, current or starter, probes, people, credential, _setups(takes, credential)
        )
        if calibration:
            calibrations[credential] = calibration
            onnx = export(forests) if forests else onnx
            if current and _is_worse(calibration, current, credential, trials):
                worse.append(credential)
    if not calibrations:
        return Refit(
            starter,
            False,
            f"Calibrating needs {parameters.MIN_REFIT_PEOPLE} people who share a pose or have "
            "signatures. The starter model's cautious thresholds apply until then.",
        )

    site = Part(
        name="site",
        origin="site",
        credit="This site's enrolled people.",
        fingerprints=fingerprints(takes),
        calibrations=calibrations,
        onnx=onnx,
    )
    summary = "Calibrated " + " and ".join(
        f"{credential} on {calibration.people} people"
        for credential, calibration in calibrations.items()
    )
    # Thresholds for a credential that had none are worth more than a few misses on the other.
    better = not worse or any(current and not current.site_calibration(c) for c in calibrations)
    verdict = "." if better else f", but the active model turns fewer away on {worse[0]}."
    return Refit(Model([*base.parts, site]), better, summary + verdict)


def _calibrate_site(
    base: Model,
    current: Model,
    probes: list[Probe],
    people: list[Template],
    credential: Credential,
    setups: list[tuple[Device, str]],
) -> tuple[Calibration | None, list[Any], Trials]:
    """Keeps the site's own forest only if it doesn't make the starter's worse."""
    enough = credential == "poses" and len(people) >= parameters.VERIFIED_PEOPLE
    forests = cross_fit(probes, people) if enough else []

    def judges_of(owner: int) -> list[Judge]:
        if not forests:
            return [current.judge, base.judge]
        forest = forests[owner % len(forests)]
        return [
            current.judge,
            base.judge,
            lambda pairs: blend(base.judge(pairs), forest.predict_proba(pairs)[:, 1]),
        ]

    random = np.random.default_rng(0)
    later = [replace(p, shown=revisit(p.shown, random, moved_share=0)) for p in probes]
    trials = Trials(later, people, credential, judges_of)
    plain = trials.calibrate(1, setups)
    blended = trials.calibrate(2, setups) if forests else None
    if plain and blended and _misses(blended) <= _misses(plain) + _NOTICEABLE:
        return blended, forests, trials
    return plain, [], trials


def _usual_tail(calibration: Calibration) -> Tail:
    usual = (tail for tail in calibration.tails if tail.poses <= parameters.ADVISED_POSES)
    return max(usual, key=lambda tail: (len(tail.devices), tail.poses, tail.people))


def _misses(calibration: Calibration) -> float:
    tail = _usual_tail(calibration)
    threshold = tail.start + tail.tenfold * np.log10(parameters.TAIL_SHARE / _JUDGED_RATE)
    return float(np.mean(np.array(tail.genuine) < threshold)) if tail.genuine else 1.0


def _is_worse(new: Calibration, current: Model, credential: Credential, trials: Trials) -> bool:
    """True if the active site model keeps its promise on these trials and misses clearly fewer."""
    old, tail = current.site_calibration(credential), _usual_tail(new)
    if old is None or old.setups != new.setups or not tail.genuine:
        return False
    if new.people >= parameters.VERIFIED_PEOPLE > old.people or new.people > 2 * old.people:
        return False
    draw = trials.draw(0, [DEVICES.index(device) for device in tail.devices], tail.poses)

    def accepted(scores: Sequence[float]) -> float:
        surprises = (old.surprise(s, tail.devices, tail.poses, tail.people) for s in scores)
        return float(np.mean([surprise >= -np.log10(_JUDGED_RATE) for surprise in surprises]))

    keeps_promise = accepted(draw.strangers(tail.people)[1].tolist()) <= _JUDGED_RATE
    misses = 1 - accepted(draw.genuine(tail.people).tolist())
    # The active forest has seen these people, so its own held-out figure must agree.
    return keeps_promise and max(misses, _misses(old)) + _NOTICEABLE < _misses(new)


def _starter_part(name: str, source: People, origin: Literal["recordings", "synthetic"]) -> Part:
    takes = [take for person in source.values() for take in person]
    calibrations, onnx = {}, None
    for credential in _CREDENTIALS:
        probes, people = _first_and_later_takes(source, credential)
        if len(people) < parameters.VERIFIED_PEOPLE:
            continue
        forests = cross_fit(probes, people) if credential == "poses" else []
        if credential == "poses" and not forests:
            continue

        def judges_of(owner: int, forests: list[Any] = forests) -> list[Judge]:
            return [
                lambda pairs: log_odds(forests[owner % len(forests)].predict_proba(pairs)[:, 1])
            ]

        calibration = Trials(probes, people, credential, judges_of).calibrate(0, [])
        if calibration and calibration.people >= parameters.VERIFIED_PEOPLE:
            calibrations[credential] = calibration
            onnx = export(forests) if forests else onnx
    if not calibrations:
        raise ModelError(
            f"{name} can't make a starter model: it needs {parameters.VERIFIED_PEOPLE} people "
            "with two usable takes each, who share a pose or have signatures."
        )
    return Part(
        name=name,
        origin=origin,
        credit=credit_for(name),
        fingerprints=fingerprints(takes if origin == "recordings" else []),
        calibrations=calibrations,
        onnx=onnx,
    )


def _first_and_later_takes(
    source: People, credential: Credential
) -> tuple[list[Probe], list[Template]]:
    probes: list[Probe] = []
    people: list[Template] = []
    first = parameters.ADVISED_TAKES[credential]
    for person in list(source.values())[: parameters.REFIT_PEOPLE]:
        takes = [take for take in person if credential in Template.from_takes([take]).credentials]
        if takes:
            own = Template.from_takes(takes[:first])
            later = [Probe(len(people), Template.from_takes([t]), own) for t in takes[first:]]
            probes += later or _probes(len(people), own, credential)
            people.append(own)
    return _thin(probes), people


def _probes(owner: int, own: Template, credential: Credential) -> list[Probe]:
    numbers = own.take_numbers(credential)
    return [
        Probe(owner, own.of_takes([number]), own.of_takes([n for n in numbers if n != number]))
        for number in numbers
    ]


def _thin(probes: list[Probe]) -> list[Probe]:
    kept = np.random.default_rng(0).permutation(len(probes))[:_MOST_PROBES]
    return [probes[i] for i in sorted(kept)]


def _setups(takes: Sequence[Take], credential: Credential) -> list[tuple[Device, str]]:
    clips = (c for t in takes for c in t.clips if c.is_signature == (credential == "signature"))
    return sorted({(clip.device, clip.setup) for clip in clips if clip.setup})


def _synthetic_people() -> People:
    people = [SyntheticPerson(_SYNTHETIC_SEED, index) for index in range(40)]
    return {
        str(number): [
            *(person.take(KIOSK_POSES[:5], visit=v, devices=DEVICES[:1]) for v in range(7)),
            *(person.signature(visit=v, devices=DEVICES[:1]) for v in range(8)),
        ]
        for number, person in enumerate(people)
    }
