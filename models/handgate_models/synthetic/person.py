"""A synthetic person: an anatomy, habits, and visits that never repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from handgate_models.average_hand import posture_of
from handgate_models.catalogue import KIOSK_POSES, pose_named
from handgate_models.skeleton import Floats
from handgate_models.synthetic.noise import drift, stream
from handgate_models.synthetic.signatures import carry, signature_path
from handgate_models.synthetic.tracker import JOINT_FREEDOM, Motion, finger_proportions, track
from handgate_models.takes import DEVICES, SIGNATURE, Clip, Device, Hand, Take

RATE_HZ = 60
SECONDS_BETWEEN_POSES = 0.6

# Standard deviations between people. Lengths are relative.
HAND_SIZE = 0.06
STYLE_ANGLE = np.radians(4.0)  # common to all of a person's poses
POSE_ANGLE = np.radians(5.5)  # particular to one pose
PLACE_MM = np.array([18.0, 25.0, 18.0])
ATTITUDE = np.radians(7.0)

# Standard deviations between one person's visits, and within a hold.
VISIT_STYLE_ANGLE = np.radians(2.5)
VISIT_POSE_ANGLE = np.radians(4.5)
CARELESSNESS = 0.4  # of the log of a factor on the last: some holds are far from the habit
VISIT_PLACE_MM = 15.0
VISIT_ATTITUDE = np.radians(4.0)
TREMOR_ANGLE = np.radians(0.6)
SWAY_MM = 5.0
SWAY_ATTITUDE = np.radians(1.5)

USUAL_PLACE_MM = np.array([15.0, 210.0, 20.0])
USUAL_PITCH = np.radians(12.0)


@dataclass(frozen=True)
class SyntheticPerson:
    """Person `index` of cohort `seed`. Every result depends on the arguments alone."""

    seed: int
    index: int

    def take(
        self,
        poses: Sequence[str] = KIOSK_POSES[:4],
        *,
        visit: int,
        frames: int = 30,
        devices: Sequence[Device] = DEVICES,
        hand: Hand = "right",
    ) -> Take:
        """One clip per pose and device. A visit shows a pose alike whatever else it is asked."""
        clips: list[Clip] = []
        seconds = np.arange(frames) / RATE_HZ
        for turn, pose in enumerate(poses):
            motion = self._hold(pose, pose, seconds, visit, hand)
            start_s = turn * (frames / RATE_HZ + SECONDS_BETWEEN_POSES)
            clips += self._tracked(motion, pose, start_s, visit, devices, hand)
        return Take(hand, tuple(clips))

    def signature(
        self,
        *,
        visit: int,
        rate_hz: float = RATE_HZ,
        devices: Sequence[Device] = DEVICES,
        hand: Hand = "right",
        imitating: "SyntheticPerson | None" = None,
    ) -> Take:
        """A few seconds of writing with the index finger: this person's own word, or another's
        word and pace, copied as well as its owner repeats it."""
        flourish = (imitating or self)._stream("flourish")
        seconds, path = signature_path(flourish, self._stream("flourish", visit), rate_hz)
        still = self._hold(SIGNATURE, "One", seconds, visit, hand)
        motion = carry(still, path, self._stream("carriage"), self._stream("carriage", visit))
        return Take(hand, tuple(self._tracked(motion, SIGNATURE, 0, visit, devices, hand)))

    def _stream(self, *key: int | str) -> np.random.Generator:
        return stream(self.seed, self.index, len(key), *key)

    def _hold(self, label: str, pose: str, seconds: Floats, visit: int, hand: Hand) -> Motion:
        posture, roll = posture_of(pose), np.radians(pose_named(pose).roll)
        body, habit = self._stream("body"), self._stream("habit", label, hand)
        stance, now = self._stream("stance", visit), self._stream("hold", visit, label, hand)
        lengths = np.full((5, 4), body.normal(0, HAND_SIZE))
        lengths[:, 1:] += finger_proportions(body)
        offsets = (
            STYLE_ANGLE * _finger_offsets(body)
            + POSE_ANGLE * _finger_offsets(habit)
            + VISIT_STYLE_ANGLE * _finger_offsets(stance)
            + VISIT_POSE_ANGLE * now.lognormal(0, CARELESSNESS) * _finger_offsets(now)
            + TREMOR_ANGLE * drift(now, seconds, 0.5, 5, 3, 2)
        )
        place = body.normal(USUAL_PLACE_MM, PLACE_MM) + stance.normal(0, VISIT_PLACE_MM, 3)
        attitude = (
            body.normal([USUAL_PITCH, 0, roll], ATTITUDE)
            + habit.normal(0, ATTITUDE / 2, 3)
            + stance.normal(0, VISIT_ATTITUDE, 3)
        )
        return Motion(
            seconds,
            np.exp(lengths),
            posture + JOINT_FREEDOM * offsets,
            place + SWAY_MM * drift(now, seconds, 0.25, 3),
            attitude + SWAY_ATTITUDE * drift(now, seconds, 0.25, 3),
        )

    def _tracked(
        self,
        motion: Motion,
        pose: str,
        start_s: float,
        visit: int,
        devices: Sequence[Device],
        hand: Hand,
    ) -> list[Clip]:
        timestamps_us = np.rint((start_s + motion.seconds) * 1e6).astype(np.int64)
        clips = []
        for device in devices:
            scale_error = self._stream("scale", visit, hand, device).normal()
            random = self._stream("tracker", visit, hand, device, pose)
            clip = track(motion, device, hand, scale_error, random)
            clips.append(replace(clip, pose=pose, timestamps_us=timestamps_us))
        return clips


def _finger_offsets(random: np.random.Generator) -> Floats:
    """(5, 3, 2) of unit variance. Joints share tendons, so they move partly together."""
    whole_hand, per_finger = random.normal(size=2), random.normal(size=(5, 1, 2))
    per_joint = random.normal(size=(5, 3, 2))
    offsets: Floats = (whole_hand + per_finger) / 2 + per_joint / np.sqrt(2)
    return offsets
