"""The folds and conditions under which the served matcher is evaluated."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from handgate_evaluation import splits
from handgate_evaluation.jobs import Runner, source_of
from handgate_evaluation.moving import moved_probes
from handgate_evaluation.settings import FeatureSet, Protocol, Settings
from handgate_evaluation.sites import SAMPLED_PEOPLE, Fold, Site, spread
from handgate_evaluation.trials import MAIN, SCHEMA, Outcome, paper_metrics
from handgate_evaluation.variations import resized, sideways
from handgate_models.matching import (
    Model,
    load_starter,
)
from handgate_models.takes import DEVICES, Take
from handgate_sensor.recordings import RecordedTake, Recordings
from handgate_sensor.recordings.takes import name_takes, split_into_takes

SMALL_GALLERIES = (1, 3, 5)
_MOST_ENROLMENT_TAKES = 64  # as many as the service accepts


@dataclass(frozen=True, eq=False)
class Cohort:
    starter: bytes
    enrolment: dict[str, list[Take]]
    probes: list[RecordedTake]  # with the role `probe` or `moved`


def evaluate_matcher(recordings: Recordings, settings: Settings, runner: Runner) -> Outcome:
    # The starter recognises a data set by its takes as recorded, so this comes before any split.
    whole = load_starter(settings.starter)
    starter = whole.without(recorded.take for recorded in recordings.takes())
    table, notes = _with_roles(splits.subsample(recordings.table, settings.subsample), settings)
    people = splits.people_in(table)
    cohort = _cohort(starter, split_into_takes(table), settings.protocol)
    later = settings.protocol is Protocol.LATER_TAKE
    groups = splits.stranger_folds(people, cohort.enrolment) if later else [[p] for p in people]
    thorough = later and not settings.quick
    folds = [Fold(i, tuple(group), settings.fpir, thorough) for i, group in enumerate(groups)]

    fingerprint = (
        table.hash_rows().to_numpy(),
        settings.protocol.value,
        cohort.starter,
        source_of("handgate_models.matching", __package__),
    )
    results = runner.run("The served matcher", run_fold, cohort, folds, fingerprint=fingerprint)
    tables = [result for result in results.values() if result.height]
    outcome = Outcome(pl.concat(tables).drop("seconds"), sum(t["seconds"][0] for t in tables))
    outcome.notes += notes
    if len(starter.parts) < len(whole.parts):
        outcome.notes.append(
            "The starter's parts that were fitted on these recordings are left out."
        )
    if not later:
        outcome.folds[FeatureSet.FULL] = [paper_metrics(t) for t in tables if t["stranger"].any()]
    return outcome


def _with_roles(table: pl.DataFrame, settings: Settings) -> tuple[pl.DataFrame, list[str]]:
    if settings.protocol is Protocol.PAPER:
        return table.with_columns(role=pl.lit("enroll")), []
    if settings.protocol is Protocol.FRAMES:
        held_out = splits.instant_lots("subject_id", "take", "pose") > 1 - splits.HELD_OUT
        role = pl.when(held_out).then(pl.lit("probe")).otherwise(pl.lit("enroll"))
        return table.with_columns(role=role), []
    table, notes = splits.with_roles(table)
    table = name_takes(table)
    return pl.concat([table, moved_probes(table)]) if settings.moved else table, notes


def _cohort(starter: Model, takes: list[RecordedTake], protocol: Protocol) -> Cohort:
    offered: dict[str, list[RecordedTake]] = {}
    for recorded in takes:
        if recorded.role == "enroll":
            offered.setdefault(str(recorded.subject), []).append(recorded)
    enrolled = {p: spread(offered[p], _MOST_ENROLMENT_TAKES) for p in splits.in_order(offered)}
    if protocol is Protocol.PAPER:
        probes = [replace(r, role="probe") for theirs in enrolled.values() for r in theirs]
    else:
        probes = [recorded for recorded in takes if recorded.role != "enroll"]
    enrolment = {person: [r.take for r in theirs] for person, theirs in enrolled.items()}
    return Cohort(starter.to_bytes(), enrolment, probes)


def run_fold(cohort: Cohort, fold: Fold) -> pl.DataFrame:
    starter = Model.from_bytes(cohort.starter)
    gallery = {p: takes for p, takes in cohort.enrolment.items() if p not in fold.strangers}
    site = Site(starter, gallery, fold)
    probes = [probe for probe in cohort.probes if probe.role == "probe"]
    trials = [
        *site.identify(MAIN, probes),
        *site.identify("moved", (probe for probe in cohort.probes if probe.role == "moved")),
    ]
    if fold.thorough:
        trials += site.exchange(probes)
        trials += site.verify("verify", probes)
        trials += site.forge(probes)
        random = np.random.default_rng(splits.SEED)
        scaled = [replace(probe, take=resized(probe.take, random)) for probe in probes]
        trials += site.identify("resized", scaled)
        trials += site.verify("resized_verify", (p for p in scaled if p.subject in gallery))
        turned = {person: list(map(sideways, takes)) for person, takes in gallery.items()}
        trials += Site(starter, turned, fold).identify(
            "sideways", (replace(probe, take=sideways(probe.take)) for probe in probes)
        )
        if any(len({clip.device for clip in probe.take.clips}) > 1 for probe in probes):
            for device in DEVICES:
                views = (replace(probe, take=_only(probe.take, device=device)) for probe in probes)
                trials += site.identify(
                    f"{device.lower()}_alone", (v for v in views if v.take.clips)
                )
        sampled = spread(gallery, SAMPLED_PEOPLE)
        for size in (size for size in SMALL_GALLERIES if size < len(gallery)):
            for first in range(0, len(sampled) - size + 1, size):
                few = {person: gallery[person] for person in sampled[first : first + size]}
                small = Site(starter, few, fold)
                trials += small.identify(f"gallery_of_{size}", probes)
                trials += small.verify(f"verify_gallery_of_{size}", probes)
    return pl.DataFrame(trials, SCHEMA)


def _only(take: Take, *, device: str) -> Take:
    return replace(take, clips=tuple(clip for clip in take.clips if clip.device == device))
