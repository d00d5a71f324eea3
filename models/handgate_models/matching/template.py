"""What the matcher keeps of one person's takes, or of one probe."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple, Self

import numpy as np

from handgate_models.catalogue import KIOSK_POSES
from handgate_models.decisions import Credential, Reason
from handgate_models.matching import holds, signatures
from handgate_models.matching.holds import Bytes
from handgate_models.matching.parameters import EXEMPLARS, KEPT_TAKES
from handgate_models.matching.quality import usable_clips
from handgate_models.takes import SIGNATURE, Clip, Device, Hand, Take

UNLABELLED = ""
_SPELLINGS = {pose.casefold(): pose for pose in (*KIOSK_POSES, SIGNATURE)}
_SHAPES = {"poses": (EXEMPLARS, holds.WIDTH), "signature": (signatures.POINTS, signatures.CHANNELS)}


class View(NamedTuple):
    """Two devices disagree about one hand, so only samples of the same view are compared."""

    credential: Credential
    hand: Hand
    device: Device


@dataclass(frozen=True, eq=False, slots=True)
class Samples:
    values: Bytes  # a hold's exemplars or a signature's trace, for each clip
    poses: tuple[str, ...]
    takes: tuple[int, ...]  # which take each clip came from

    def select(self, rows: Sequence[int]) -> "Samples":
        poses, takes = (tuple(self.poses[i] for i in rows), tuple(self.takes[i] for i in rows))
        return Samples(self.values[list(rows)], poses, takes)


@dataclass(frozen=True, eq=False, slots=True)
class Template:
    views: dict[View, Samples]

    @classmethod
    def from_takes(cls, takes: Sequence[Take]) -> Self:
        """Takes that fail the quality checks add nothing."""
        checked = ((take.hand, usable_clips(take)) for take in takes)
        return cls.from_clips([(h, [] if isinstance(c, Reason) else c) for h, c in checked])

    @classmethod
    def from_clips(cls, takes: Sequence[tuple[Hand, list[Clip]]]) -> Self:
        found: dict[View, list[tuple[Clip, str, int]]] = defaultdict(list)
        kept: Counter[tuple[View, str]] = Counter()
        for number, (hand, clips) in reversed(list(enumerate(takes))):
            for clip in reversed(clips):
                view = View("signature" if clip.is_signature else "poses", hand, clip.device)
                pose = pose_key(clip.pose)
                kept[view, pose] += 1
                # Unlabelled clips may be several poses.
                if kept[view, pose] <= KEPT_TAKES * (len(KIOSK_POSES) if not pose else 1):
                    found[view].append((clip, pose, number))
        views = {}
        for view, rows in found.items():
            clips_of_view, poses, numbers = zip(*reversed(rows), strict=True)
            if view.credential == "poses":
                values = holds.exemplars(clips_of_view, view.hand)
            else:
                values = np.stack([signatures.trace(clip) for clip in clips_of_view])
            views[view] = Samples(values, poses, numbers)
        return cls(views)

    @property
    def credentials(self) -> tuple[Credential, ...]:
        return tuple(sorted({view.credential for view in self.views}))

    @property
    def hands(self) -> tuple[Hand, ...]:
        return tuple(sorted({view.hand for view in self.views}))

    @property
    def poses(self) -> tuple[str, ...]:
        labels = (pose for samples in self.views.values() for pose in samples.poses)
        return tuple(pose for pose in dict.fromkeys(labels) if pose not in (UNLABELLED, SIGNATURE))

    def views_of(self, credential: Credential) -> dict[View, Samples]:
        return {view: s for view, s in self.views.items() if view.credential == credential}

    def take_numbers(self, credential: Credential) -> list[int]:
        return sorted({n for samples in self.views_of(credential).values() for n in samples.takes})

    def of_takes(self, numbers: Sequence[int]) -> "Template":
        views = {}
        for view, samples in self.views.items():
            if rows := [row for row, number in enumerate(samples.takes) if number in numbers]:
                views[view] = samples.select(rows)
        return Template(views)

    def to_bytes(self) -> bytes:
        header = [(view, samples.poses, samples.takes) for view, samples in self.views.items()]
        arrays = (samples.values.tobytes() for samples in self.views.values())
        return b"".join([json.dumps(header).encode(), b"\n", *arrays])

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, _, body = stored.partition(b"\n")
        views, rest = {}, np.frombuffer(body, np.uint8)
        for view, poses, takes in json.loads(header):
            rows, columns = _SHAPES[view[0]]
            size = len(poses) * rows * columns
            values, rest = rest[:size].reshape(-1, rows, columns).copy(), rest[size:]
            views[View(*map(intern, view))] = Samples(  # type: ignore[arg-type]
                values, tuple(map(intern, poses)), tuple(takes)
            )
        return cls(views)


def pose_key(label: str | None) -> str:
    """One spelling for a pose, whatever its letter case."""
    folded = (label or UNLABELLED).strip().casefold()
    return _SPELLINGS.get(folded, folded)
