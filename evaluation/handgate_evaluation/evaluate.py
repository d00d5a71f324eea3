"""An evaluation from start to end: read, run the folds, summarise, write."""

import json
from pathlib import Path

import polars as pl

from handgate_evaluation.jobs import Runner, require_extra
from handgate_evaluation.paper.tables import PUBLISHED_MINUTES, fold_tables, wilcoxon_tests
from handgate_evaluation.report import PROMISES, write_report
from handgate_evaluation.settings import ModelName, Protocol, Settings
from handgate_evaluation.summary import Figures, summarise
from handgate_evaluation.trials import Outcome
from handgate_sensor.recordings import Recordings, read_recordings


def evaluate(path: Path, out: Path, settings: Settings) -> Figures:
    """Write metrics.json, scores.parquet and report.html into `out`, and return the metrics."""
    if {ModelName.EMBEDDING, ModelName.OPENMAX} & set(settings.models):
        require_extra("torch", "neural", "Training the paper's MLPs")
    runner = Runner(out / "folds", settings.jobs, settings.dask)
    outcomes: dict[ModelName, Outcome] = {}
    if settings.paper_models:
        data, outcomes = _paper_models(path, out, settings, runner)
    if ModelName.MATCHER in settings.models:
        from handgate_evaluation.imitation import evaluate_imitation
        from handgate_evaluation.served import evaluate_matcher

        recordings = read_recordings(path, rename=settings.rename)
        data = _describe(path, recordings, settings)
        outcomes[ModelName.MATCHER] = (
            evaluate_imitation(recordings, settings)
            if settings.protocol is Protocol.IMITATION
            else evaluate_matcher(recordings, settings, runner)
        )

    metrics = {
        "protocol": settings.protocol,
        "promise": PROMISES[settings.protocol],
        "notes": list(
            dict.fromkeys(_notes(settings) + [n for o in outcomes.values() for n in o.notes])
        ),
        "data": data,
        "models": {
            model: _figures(model, outcome, settings) for model, outcome in outcomes.items()
        },
        "wilcoxon": wilcoxon_tests(outcomes),
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / "metrics.json").write_text(json.dumps(metrics, indent=1, allow_nan=False) + "\n")
    trials = {model: outcome.trials for model, outcome in outcomes.items()}
    named = (table.select(pl.lit(m.value).alias("model"), pl.all()) for m, table in trials.items())
    pl.concat(named).write_parquet(out / "scores.parquet")
    write_report(out / "report.html", metrics, trials)
    return metrics


def _paper_models(
    path: Path, out: Path, settings: Settings, runner: Runner
) -> tuple[Figures, dict[ModelName, Outcome]]:
    from handgate_evaluation.paper.export import export_models
    from handgate_evaluation.paper.protocols import Experiment

    recordings = read_recordings(path, rename=settings.rename, every_column=True)
    data, experiment = _describe(path, recordings, settings), Experiment.of(recordings, settings)
    del recordings  # as large as the feature matrix, and no longer needed
    outcomes = experiment.run(runner)
    for outcome in outcomes.values():
        outcome.notes += experiment.notes
    if settings.export:
        export_models(experiment, out)
    return data, outcomes


def _describe(path: Path, recordings: Recordings, settings: Settings) -> Figures:
    return {
        "name": path.resolve().name,
        "people": recordings.table["subject_id"].n_unique(),
        "frames": recordings.table.height,
        "subsample": settings.subsample,
        "damaged_rows": recordings.dropped.damaged,
        "duplicate_rows": recordings.dropped.duplicates,
        "dropped": str(recordings.dropped),
    }


def _notes(settings: Settings) -> list[str]:
    usual, notes = Settings(settings.protocol), []
    if settings.subsample < 1:
        notes.append(
            f"This is a subsample: {100 * settings.subsample:g}% of each recording's frames."
        )
    if settings.trees != usual.trees:
        notes.append(f"Forests have {settings.trees} trees, not the paper's {usual.trees}.")
    if settings.epochs != usual.epochs:
        notes.append(
            f"Networks train for {settings.epochs} epochs, not the paper's {usual.epochs}."
        )
    if settings.fpir != usual.fpir:
        notes.append(f"The served matcher aims at an FPIR of {100 * settings.fpir:g}%.")
    return notes


def _figures(model: ModelName, outcome: Outcome, settings: Settings) -> Figures:
    return {
        **summarise(outcome.trials, claimed=settings.protocol is Protocol.IMITATION),
        "paper_tables": fold_tables(model, outcome),
        "processor_minutes": outcome.seconds / 60,
        "published_minutes": PUBLISHED_MINUTES.get(model),
    }
