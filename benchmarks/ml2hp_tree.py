"""A synthetic tree with ML2HP's layout, columns and known damage. 21 people make its full size."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from handgate_models.catalogue import POSES
from handgate_models.synthetic import SyntheticPerson
from handgate_sensor.recordings.columns import HAND_LABELS, MEASUREMENTS, ML2HP_COLUMNS
from handgate_sensor.recordings.derived import measurements

FULL_PEOPLE, FULL_FRAMES = 21, 1000
_GARBLED_SUBJECTS = (7, 18, 19)


@contextmanager
def generated_tree(people: int, frames: int, keep_in: Path | None = None) -> Iterator[Path]:
    """The last `people` of the 21, so that small trees hold subject 19's damage too."""
    with tempfile.TemporaryDirectory() as scratch:
        root = (keep_in or Path(scratch)) / f"synthetic-{people}x{frames}"
        if not (root / "subjects_info.csv").exists():
            subjects = range(FULL_PEOPLE - people + 1, FULL_PEOPLE + 1)
            for subject in subjects:
                _write_subject(root, subject, frames)
            pl.DataFrame({"subject_id": subjects}).write_csv(root / "subjects_info.csv")
        yield root


def _write_subject(root: Path, subject: int, frames: int) -> None:
    person = SyntheticPerson(0, subject)
    for hand, label in HAND_LABELS.items():
        for clip in person.take(tuple(POSES), visit=0, frames=frames, hand=hand).clips:
            labels = {"which_hand": label, "pose": str(clip.pose), "device": clip.device}
            table = pl.DataFrame(measurements(clip, hand), MEASUREMENTS, orient="row").with_columns(
                *(pl.lit(value).alias(name) for name, value in labels.items()),
                frame_id=np.arange(1, frames + 1),
                subject_id=subject,
            )
            lines = table[list(ML2HP_COLUMNS)].write_csv(float_precision=6).encode().split(b"\n")
            _damage(lines, subject, *labels.values())
            folder = root.joinpath(f"{subject:03}", *labels.values())
            (folder / "images").mkdir(parents=True, exist_ok=True)
            (folder / "hand_properties.csv").write_bytes(b"\n".join(lines))


def _damage(lines: list[bytes], subject: int, hand: str, pose: str, device: str) -> None:
    row = min(232, len(lines) - 2)
    cells = lines[row].split(b",")
    if subject == 19 and (hand, pose) == ("Left_Hand", "OpenPalm"):
        cells = cells[: -29 if device == "Horizontal" else -55]
    elif subject in _GARBLED_SUBJECTS and (hand, pose) == ("Right_Hand", "Rock"):
        cells[78] = b"-0.29466\x8e\x03>"
    lines[row] = b",".join(cells)
