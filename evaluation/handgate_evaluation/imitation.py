"""The imitation protocol: real people who all make the same signs try one another's names."""

import time
from collections import defaultdict

import polars as pl

from handgate_evaluation import splits
from handgate_evaluation.settings import EvaluationError, Settings
from handgate_evaluation.sites import trial
from handgate_evaluation.trials import MAIN, SCHEMA, Outcome
from handgate_models.matching import Matcher, load_starter, refit, template_of
from handgate_models.synthetic import SyntheticPerson
from handgate_models.takes import DEVICES, Take
from handgate_sensor.recordings import RecordedTake, Recordings
from handgate_sensor.recordings.takes import split_into_takes

SYNTHETIC_SIGNERS = 20
_SEED = 2**31 + 1


def evaluate_imitation(recordings: Recordings, settings: Settings) -> Outcome:
    if recordings.table["sign"].has_nulls():
        raise EvaluationError(
            "The imitation protocol needs a `sign` column that names each take's sign. If it goes "
            "by another name, pass --column THEIRS=sign."
        )
    splits.people_in(recordings.table)
    start = time.thread_time()
    starter = load_starter(settings.starter).without(each.take for each in recordings.takes())
    signers = {str(index): _signatures(index) for index in range(SYNTHETIC_SIGNERS)}
    site = Matcher(refit(starter, signers).model)
    site.add_all({f"synthetic {name}": template_of(takes) for name, takes in signers.items()})

    trials, notes = [], []
    for fold, (table, sign_notes) in enumerate(_by_sign(recordings.table)):
        notes += sign_notes
        takes = split_into_takes(table)
        probes = [each for each in takes if each.role == "probe"]
        for person, enrolment in _enrolments(takes).items():
            site.add(person, template_of(enrolment))
            for probe in probes:
                decision = site.verify(person, probe.take)
                trials.append(trial(MAIN, fold, probe, decision, stranger=probe.subject != person))
            site.remove(person)
    table = pl.DataFrame(trials, SCHEMA)
    if table["stranger"].n_unique() < 2:
        raise EvaluationError("No sign was enrolled and probed by its owner and by someone else.")
    return Outcome(table, time.thread_time() - start, notes=notes)


def _by_sign(table: pl.DataFrame) -> list[tuple[pl.DataFrame, list[str]]]:
    signs = table.sort("sign", maintain_order=True).partition_by("sign")
    has_roles = table["role"].null_count() < table.height
    return [(each, []) if has_roles else splits.with_roles(each) for each in signs]


def _signatures(index: int) -> list[Take]:
    person = SyntheticPerson(_SEED, index)
    return [person.signature(visit=visit, devices=DEVICES[:1]) for visit in range(5)]


def _enrolments(takes: list[RecordedTake]) -> dict[str, list[Take]]:
    enrolments = defaultdict(list)
    for each in takes:
        if each.role == "enroll":
            enrolments[str(each.subject)].append(each.take)
    return enrolments
