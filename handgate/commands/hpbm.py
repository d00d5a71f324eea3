"""Synthetic recordings, and the hand model's tools."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handgate_evaluation.lifting.settings import Network, Scale, sized
from handgate_models.errors import HandgateError

if TYPE_CHECKING:
    from handgate_models.takes import Hand

app = typer.Typer()

Seed = Annotated[int, typer.Option(min=0)]


class Side(StrEnum):
    left = "left"
    right = "right"


def _hand(side: Side | None) -> "Hand | None":
    return None if side is None else "left" if side is Side.left else "right"


SYNTHETIC_README = """\
# Synthetic recordings

Nobody's hands are here: a seeded generator made every row. Use them to try Handgate, never to
measure its accuracy.

The layout is ML2HP's, with `take`, `role` and `timestamp_us` added. Each take is a separate visit,
seen by two devices. Subjects 1 to {people} have `enroll` and `probe` takes. Any others are
strangers, with `probe` takes only.

Made by:

    handgate generate FOLDER {options}
"""


@app.command()
def generate(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    people: Annotated[int, typer.Option(min=1, help="People who enrol.")] = 10,
    strangers: Annotated[int, typer.Option(min=0, help="People who never enrol.")] = 3,
    enrolments: Annotated[int, typer.Option(min=1, help="Enrolment visits each.")] = 3,
    probes: Annotated[int, typer.Option(min=0, help="Later visits each.")] = 2,
    poses: Annotated[str, typer.Option(help="ML2HP's names, or all.")] = "OpenPalm,L,OK,Two",
    frames: Annotated[int, typer.Option(min=1, max=10_000, help="Per pose and device.")] = 30,
    hand: Side = Side.right,
    signatures: Annotated[bool, typer.Option(help="Also sign at each visit.")] = False,
    seed: Seed = 0,
) -> None:
    """Write synthetic people's recordings in ML2HP layout."""
    from rich.progress import track

    from handgate_models.catalogue import POSES, pose_named
    from handgate_models.synthetic import Cohort
    from handgate_sensor.recordings import RecordedTake, write_recordings

    names = tuple(POSES if poses == "all" else dict.fromkeys(map(str.strip, poses.split(","))))
    for name in names:
        pose_named(name)
    if folder.exists() and any(folder.iterdir()):
        raise HandgateError(f"{folder} is not empty. Synthetic people need a folder of their own.")
    side = _hand(hand) or "right"
    cohort = Cohort(people, strangers, enrolments, probes, names, frames, side, signatures, seed)
    options = (
        f"--people {people} --strangers {strangers} --enrolments {enrolments} --probes {probes} "
        f"--poses {','.join(names)} --frames {frames} --hand {hand} --seed {seed}"
    ) + " --signatures" * signatures
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.md").write_text(SYNTHETIC_README.format(people=people, options=options))
    for subject in track(cohort.subjects, "Generating", transient=True):
        takes = (RecordedTake(*visit) for visit in cohort.visits(subject))
        write_recordings(folder, takes, decimals=2)
    typer.echo(f"Wrote {people} synthetic people and {strangers} strangers to {folder}.")


hpbm = typer.Typer(help="The hand model: normalise, generate and lift poses.", no_args_is_help=True)
app.add_typer(hpbm, name="hpbm")

_FORMATS = "an .npz with `joints` (N, 21, 3), FreiHAND's *_xyz.json or an HO-3D folder"
Hands = Annotated[Path, typer.Argument(metavar="IN", help=f"Hands: {_FORMATS}.")]
Like = Annotated[Path, typer.Option(help=f"Samples of one person's hand: {_FORMATS}.")]
Out = Annotated[Path, typer.Option(dir_okay=False, help="The file to write.")]
InputSide = Annotated[Side | None, typer.Option(help="IN's side. Default: tell from the curl.")]
ScaleOption = Annotated[Scale, typer.Option(help="small suits two cores, full a GPU.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Training steps, instead of the scale's.")]


def _apart(out: Path, *inputs: Path) -> None:
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise HandgateError(f"{out} is also an input. Write to another file.")


def _write(out: Path, count: int, **arrays: Any) -> None:
    from handgate_evaluation.lifting.files import write_arrays

    write_arrays(out, **arrays)
    typer.echo(f"Wrote {count:,} hands to {out}: {', '.join(arrays)}.")


@hpbm.command()
def extract(
    recordings: Annotated[Path, typer.Argument(metavar="PATH", help="An ML2HP folder or table.")],
    out: Out,
    person: Annotated[str | None, typer.Option(help="Only this subject_id.")] = None,
    wrist: Annotated[bool, typer.Option(help="Root at the wrist, as MediaPipe has it.")] = False,
) -> None:
    """Save the skeletons in Leap recordings as `joints`."""
    from handgate_evaluation.lifting.recorded import recorded_joints

    _apart(out, recordings)
    joints = recorded_joints(recordings, person, wrist=wrist)
    _write(out, len(joints), joints=joints)


@hpbm.command()
def encode(source: Hands, out: Out, hand: InputSide = None) -> None:
    """Save hands' static and dynamic parameters, and their plausibility."""
    from handgate_evaluation.lifting.files import read_joints
    from handgate_models import hpbm as model

    _apart(out, source)
    joints = read_joints(source)
    left = model.left_hands(joints, _hand(hand))
    rights, _ = model.right_hands(joints, _hand(hand))
    anatomy, posture = model.encode(rights)
    scores = model.plausibility(rights, "right")
    _write(out, len(joints), **anatomy._asdict(), posture=posture, left=left, plausibility=scores)


@hpbm.command()
def decode(
    source: Annotated[Path, typer.Argument(metavar="IN", help="As `encode` writes it.")], out: Out
) -> None:
    """Turn parameters back into `joints`, with the root at the origin."""
    from handgate_evaluation.lifting.files import read_encoded

    _apart(out, source)
    joints = read_encoded(source)
    _write(out, len(joints), joints=joints)


@hpbm.command()
def normalize(source: Hands, like: Like, out: Out, hand: InputSide = None) -> None:
    """Put IN's postures on the target's hand, with the target's root and side."""
    from handgate_evaluation.lifting.files import read_joints
    from handgate_models import hpbm as model

    _apart(out, source, like)
    joints = model.normalize(read_joints(source), model.Target.of(read_joints(like)), _hand(hand))
    _write(out, len(joints), joints=joints)


@hpbm.command()
def sample(
    like: Like,
    out: Out,
    count: Annotated[int, typer.Option(min=1, max=2_000_000)] = 200_000,
    own_limits: Annotated[bool, typer.Option(help="The target's range, not the priors.")] = False,
    plausible: Annotated[bool, typer.Option(help="Favour what a hand can do.")] = True,
    seed: Seed = 0,
) -> None:
    """Generate random postures of the target's hand, with their 2D projections."""
    from handgate_evaluation.lifting.files import read_joints
    from handgate_models import hpbm as model

    _apart(out, like)
    own = read_joints(like)
    limits = model.Limits.of(own) if own_limits else model.PRIOR_LIMITS
    target = model.Target.of(own)
    hands = model.generate_hands(target, count, limits, plausible=plausible, seed=seed)
    _write(out, count, **model.random_views(hands, seed=seed)._asdict())


@hpbm.command()
def train(
    like: Like,
    out: Out,
    data: Annotated[
        list[Path] | None, typer.Option(help="Anyone's hands, to normalise and train on too.")
    ] = None,
    network: Network = Network.videopose3d,
    noise: Annotated[
        float, typer.Option(min=0, max=0.5, help="The 2D detector's error, in hand radii.")
    ] = 0.05,
    scale: ScaleOption = Scale.small,
    steps: Steps = None,
    seed: Seed = 0,
) -> None:
    """Train a 2D-to-3D lifter for the target's hand, and save it as ONNX."""
    from rich.progress import Progress

    from handgate_evaluation.lifting import training
    from handgate_evaluation.lifting.files import read_joints
    from handgate_evaluation.lifting.lifter import with_target
    from handgate_evaluation.lifting.recipes import personal_hands
    from handgate_models.hpbm import Target

    _apart(out, like, *data or [])
    out.parent.mkdir(parents=True, exist_ok=True)
    size, own = sized(scale, steps), read_joints(like)
    sources = personal_hands(own, [read_joints(path) for path in data or []], size.generated, seed)
    with Progress(transient=True) as progress:
        step = partial(progress.advance, progress.add_task("Training", total=size.steps))
        model = training.train(sources, network, size, noise=noise, seed=seed, on_step=step)
    target = Target.of(own)
    out.write_bytes(with_target(training.to_onnx(model), target))
    typer.echo(f"Wrote a lifter for {target} to {out}.")


@hpbm.command()
def lift(
    source: Annotated[
        Path,
        typer.Argument(metavar="IN", help="2D keypoints: .json, or an .npz with `keypoints`."),
    ],
    model: Annotated[Path, typer.Option(help="A lifter from `train`.")],
    out: Out,
    image_size: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="WIDTH HEIGHT", help="For keypoints from 0 to 1, as MediaPipe's are."),
    ] = None,
    camera: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="FX FY CX CY", help="Corrects for a hand that is off centre."),
    ] = None,
    hand: Annotated[Side | None, typer.Option(help="As pictured. Default: the lifter's.")] = None,
) -> None:
    """Lift 2D keypoints to 3D `joints` of the hand that the lifter was trained for."""
    from handgate_evaluation.lifting.files import read_keypoints
    from handgate_evaluation.lifting.lifter import Camera, Lifter, in_pixels

    _apart(out, source, model)
    intrinsics = Camera(*camera) if camera else None
    pixels = in_pixels(read_keypoints(source), image_size, intrinsics)
    lifter = Lifter(model.read_bytes())
    joints = lifter.lift(pixels, camera=intrinsics, hand=_hand(hand))
    typer.echo(f"The lifter is for {lifter.target}. MediaPipe's root is the wrist.")
    _write(out, len(joints), joints=joints)


@hpbm.command()
def experiment(
    data: Annotated[Path, typer.Argument(help="Holds keypoints-{stb,rhd,shrec17}.npz.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")],
    train_on: Annotated[
        list[Path] | None, typer.Option(help="Train on these, such as FreiHAND and HO-3D.")
    ] = None,
    scale: ScaleOption = Scale.small,
    steps: Steps = None,
    ablations: Annotated[bool, typer.Option(help="Also measure plausibility and priors.")] = False,
    jobs: Annotated[int, typer.Option(min=1, help="Lifters to train at once.")] = 2,
    seed: Seed = 0,
) -> None:
    """Reproduce the hand-model paper's tables and figures."""
    from rich.progress import Progress

    from handgate_evaluation.lifting.experiment import run_experiment
    from handgate_evaluation.lifting.report import write_report
    from handgate_evaluation.lifting.subjects import read_subjects, read_training_sets

    subjects, sets = read_subjects(data), read_training_sets(data, train_on or [])
    size = sized(scale, steps)
    out.mkdir(parents=True, exist_ok=True)
    with Progress(transient=True) as progress:
        task = progress.add_task("Training lifters", total=None)

        def show(done: int, total: int) -> None:
            progress.update(task, completed=done, total=total)

        lifted = run_experiment(
            subjects, sets, size, ablations=ablations, jobs=jobs, seed=seed, on_progress=show
        )
    typer.echo(write_report(out, subjects, sets, size, lifted))
    typer.echo(f"Wrote report.md, metrics.json and the figures to {out}.")
