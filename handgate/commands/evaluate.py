"""`handgate evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from handgate.commands.common import Columns
from handgate_evaluation.settings import ModelName, Protocol, Settings

app = typer.Typer()


@app.command()
def evaluate(
    path: Annotated[Path, typer.Argument(help="An ML2HP folder, or a CSV or Parquet table.")],
    protocol: Annotated[
        Protocol, typer.Option(help="Only later-take predicts a kiosk; imitation tests forgers.")
    ],
    out: Annotated[Path, typer.Option(help="Folder for the report. A stopped run resumes in it.")],
    model: Annotated[
        list[ModelName] | None,
        typer.Option(
            help="Repeat to compare. Default: extra-trees for paper and frames, else matcher."
        ),
    ] = None,
    column: Columns = None,
    subsample: Annotated[float, typer.Option(help="Share of each recording's frames to use.")] = 1,
    moved: Annotated[bool, typer.Option("--moved", help="Also shift and turn each probe.")] = False,
    starter: Annotated[
        Path | None, typer.Option(envvar="HANDGATE_STARTER", help="The matcher's starter model.")
    ] = None,
    fpir: Annotated[
        float, typer.Option(envvar="HANDGATE_FPIR", help="The FPIR that the matcher aims at.")
    ] = Settings.fpir,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Skip the matcher's other conditions and the forgeries."),
    ] = False,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="Add the paper's Table III.")
    ] = False,
    export: Annotated[
        bool, typer.Option("--export", help="Also write the paper's models as ONNX.")
    ] = False,
    trees: Annotated[
        int, typer.Option(min=1, help="Trees in the paper's forest.")
    ] = Settings.trees,
    epochs: Annotated[int, typer.Option(min=1, help="Epochs for its MLPs.")] = Settings.epochs,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Folds at a time. Default: one a core.")
    ] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the folds on this Dask scheduler.")
    ] = None,
) -> None:
    """Measure accuracy on recordings of several people, and write a report."""
    from handgate_evaluation.evaluate import evaluate as run
    from handgate_evaluation.report import terminal_summary
    from handgate_sensor.recordings import parse_renames

    settings = Settings(
        protocol,
        tuple(model or ()),
        rename=parse_renames(column or ()),
        subsample=subsample,
        moved=moved,
        starter=starter,
        fpir=fpir,
        quick=quick,
        trees=trees,
        epochs=epochs,
        ablation=ablation,
        export=export,
        jobs=jobs,
        dask=dask,
    )
    typer.echo(terminal_summary(run(path, out, settings)))
    typer.echo(f"\nReport: {out / 'report.html'}")
