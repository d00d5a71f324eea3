"""A take is one presentation of one hand. Its clips are what each device saw of each prompt."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from handgate_models.skeleton import Floats, Ints

Hand: TypeAlias = Literal["left", "right"]
Device: TypeAlias = Literal["Horizontal", "Vertical"]

DEVICES: tuple[Device, ...] = ("Horizontal", "Vertical")
SIGNATURE = "Signature"
UNTIMED_RATE_HZ = 60  # assumed of frames that have no timestamps

_PER_FRAME = ("joints", "palm_normal", "palm_direction", "wrist", "timestamps_us", "frame_ids")


@dataclass(frozen=True, eq=False)
class Clip:
    """Consecutive frames from one device, in its own coordinates, in millimetres.

    A signature needs only the palm and the index tip; its other joints may be NaN.
    """

    joints: Floats  # (frames, 21, 3)
    pose: str | None = None
    device: Device = "Horizontal"
    palm_normal: Floats | None = None  # (frames, 3)
    palm_direction: Floats | None = None  # (frames, 3)
    wrist: Floats | None = None  # (frames, 3), ML2HP's arm_next_joint
    timestamps_us: Ints | None = None  # (frames,)
    frame_ids: Ints | None = None  # (frames,)
    setup: str | None = None  # the device's serial number and tracking mode, where known

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, frames: slice | Ints | NDArray[np.bool_]) -> Self:
        arrays = {name: getattr(self, name) for name in _PER_FRAME}
        return replace(self, **{name: a[frames] for name, a in arrays.items() if a is not None})

    @property
    def clock(self) -> Ints | None:
        return self.frame_ids if self.timestamps_us is None else self.timestamps_us

    @property
    def is_signature(self) -> bool:
        return self.pose is not None and self.pose.casefold() == SIGNATURE.casefold()


@dataclass(frozen=True, eq=False)
class Take:
    hand: Hand
    clips: tuple[Clip, ...]
