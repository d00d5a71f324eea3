"""ML2HP's column names, and how a file's own names map onto them."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping, Sequence

from handgate_models.skeleton import FINGERS, INDEX_TIP, JOINT_NAMES, PALM
from handgate_sensor.recordings.damage import RecordingError

COLUMNS_VARIABLE = "HANDGATE_COLUMNS"
BONES = ("metacarpal", "proximal", "intermediate", "distal")
HAND_LABELS = {"left": "Left_Hand", "right": "Right_Hand"}


def axes(*stems: str, letters: str = "xyz") -> tuple[str, ...]:
    return tuple(f"{stem}_{letter}" for stem in stems for letter in letters)


def _bone(name: str) -> tuple[str, ...]:
    ends = axes(f"{name}_prev_joint", f"{name}_next_joint")
    return (*ends, *axes(f"{name}_rotation", letters="xyzw"))


def _finger(name: str) -> tuple[str, ...]:
    bones = (column for bone in BONES for column in _bone(f"{name}_{bone}"))
    return (f"{name}_width", f"{name}_is_extended", *bones)


MEASUREMENTS = (
    *("pinch_distance", "grab_angle", "pinch_strength", "grab_strength", "palm_width"),
    *axes("palm_position", "palm_velocity", "palm_normal", "palm_direction"),
    *axes("palm_orientation", letters="xyzw"),
    *(column for finger in FINGERS for column in _finger(finger)),
    "arm_width",
    *_bone("arm"),
)
ML2HP_COLUMNS = ("frame_id", "subject_id", "which_hand", "pose", "device", *MEASUREMENTS)
LABELS = ("subject_id", "take", "role", "which_hand", "pose", "device", "sign")
COUNTERS = ("frame_id", "timestamp_us")
KNOWN = frozenset((*MEASUREMENTS, *LABELS, *COUNTERS))

JOINTS = axes(*JOINT_NAMES)
SIGNATURE_JOINTS = axes(JOINT_NAMES[PALM], JOINT_NAMES[INDEX_TIP])
# A Clip's optional vectors, and their columns.
VECTORS = {
    "palm_normal": axes("palm_normal"),
    "palm_direction": axes("palm_direction"),
    "wrist": axes("arm_next_joint"),
}

# Numbers that say where a row stands in the file. As features they would give the person away.
_BOOKKEEPING = re.compile(r"|index|unnamed_\d+|image_path|(.*_)?(id|index|time|timestamp)(_.*s)?")


def parse_renames(pairs: Iterable[str]) -> dict[str, str]:
    """Each of `pairs` is `THEIRS=OURS`, or several of those with commas between them."""
    renames = {}
    for pair in filter(str.strip, ",".join(pairs).split(",")):
        theirs, _, ours = pair.partition("=")
        if not theirs.strip() or not ours.strip():
            raise RecordingError(f"Rename a column as THEIRS=OURS, not as {pair!r}.")
        renames[theirs] = ours
    return renames


class ColumnNames:
    """Turns a file's names into ours. Letter case, spaces and punctuation don't count."""

    def __init__(self, rename: Mapping[str, str] | None) -> None:
        renames = parse_renames([os.environ.get(COLUMNS_VARIABLE, "")]) | dict(rename or {})
        self._renames = {_plain(theirs): _plain(ours) for theirs, ours in renames.items()}
        self._headers: dict[tuple[str, ...], dict[int, str]] = {}

    def __call__(self, theirs: str) -> str:
        name = _plain(theirs)
        if name in self._renames:
            return self._renames[name]
        for theirs, ours in self._renames.items():
            if name.startswith(f"{theirs}_") and name not in KNOWN:
                return ours + name.removeprefix(theirs)
        return name

    def header(self, cells: tuple[str, ...], file: str) -> dict[int, str]:
        """Our name for each column worth reading, by position."""
        if cells in self._headers:
            return self._headers[cells]
        positions: dict[str, int] = {}
        for position, name in enumerate(map(self, cells)):
            if name in positions:
                both = f"{cells[positions[name]]!r} and {cells[position]!r}"
                raise RecordingError(f"{file}: the columns {both} both mean {name}. Remove one.")
            if name in KNOWN or not _BOOKKEEPING.fullmatch(name):
                positions[name] = position
        self._headers[cells] = {position: name for name, position in positions.items()}
        return self._headers[cells]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def require(needed: Iterable[str], present: Sequence[str], file: str) -> None:
    missing = [name for name in needed if name not in present]
    if not missing:
        return
    # A name that we know already has a meaning, so an unknown one is the likelier stand-in.
    unknown = [name for name in present if name not in KNOWN]
    closest = difflib.get_close_matches(missing[0], unknown, n=1, cutoff=0.5)
    closest += difflib.get_close_matches(missing[0], present, n=1, cutoff=0)
    others = f" (and {len(missing) - 1} more)" if len(missing) > 1 else ""
    hint = f" The closest one present is {closest[0]}." if closest else ""
    raise RecordingError(
        f"{file} lacks the column {missing[0]}{others}.{hint} If it goes by another name, "
        f"pass --column THEIRS={missing[0]} or set {COLUMNS_VARIABLE} to the same."
    )
