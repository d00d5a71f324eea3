"""What a Gemini tracker makes of a true hand, from each of two devices."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from handgate_models.average_hand import AVERAGE_ANATOMY, WRIST
from handgate_models.hpbm import decode
from handgate_models.hpbm.model import PALM_AXES, as_right
from handgate_models.skeleton import Floats, bones
from handgate_models.synthetic.noise import drift, rotations, stream
from handgate_models.takes import Clip, Device, Hand, Take


class Motion(NamedTuple):
    """What a right hand really does, in the Horizontal device's coordinates."""

    seconds: Floats  # (frames,)
    lengths: Floats  # (5, 4) times the average hand's
    posture: Floats  # (frames, 5, 3, 2)
    position: Floats  # (frames, 3)
    attitude: Floats  # (frames, 3) pitch, yaw and roll


class _Mount(NamedTuple):
    origin: Floats
    axes: Floats  # columns
    scale: float  # two real devices have read one palm as 81.3 and 74.0 mm wide
    flexion: float  # how much of the true bend this view reports


_MOUNTS: dict[Device, _Mount] = {
    "Horizontal": _Mount(np.zeros(3), np.eye(3), 1.02, 1.0),
    # Upright at the person's side, so that the arm enters along -z, as in ML2HP's rows.
    "Vertical": _Mount(
        np.array([250.0, 210, 0]), np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]), 0.96, 0.94
    ),
}

# Relative errors. Those with four entries are per bone, from the palm outwards: Gemini ties the
# palm to one scale and estimates the phalanges afresh in every frame, the last one worst.
SCALE_PER_VISIT = 0.025
SCALE_DRIFT = 0.03
LENGTH_PER_HOLD = np.array([0, 0.015, 0.02, 0.025])
LENGTH_DRIFT = np.array([0, 0.035, 0.055, 0.07])
LENGTH_JITTER = np.array([0.001, 0.003, 0.005, 0.007])
LENGTH_PER_RADIAN_OF_CURL = np.array([0, -0.025, -0.035, -0.04])

# Gemini's first and second finger bones against the first generation's, as logarithms.
_AS_GEMINI = np.zeros((5, 4))
_AS_GEMINI[1:, 1:3] = [[-0.08, 0.1], [-0.05, 0.13], [0, -0.07], [-0.11, 0.21]]

# Standard deviations between people, relative.
FINGER_LENGTH = 0.025
BONE_LENGTH = 0.02

# Flexion and abduction of a finger's three bones. The outer joints are hinges.
JOINT_FREEDOM = np.array([[1.0, 0.5], [1.0, 0.05], [0.8, 0.05]])
ANGLE_PER_HOLD = np.radians(1.5)
ANGLE_DRIFT = np.radians(0.8)
ANGLE_JITTER = np.radians(0.25)
POSITION_JITTER_MM = 0.15


def track(
    motion: Motion, device: Device, hand: Hand, scale_error: float, random: np.random.Generator
) -> Clip:
    """`scale_error`, in standard deviations, lasts for a visit: the hand stays in view."""
    mount, seconds, frames = _MOUNTS[device], motion.seconds, len(motion.seconds)
    posture = motion.posture * [mount.flexion, 1] + JOINT_FREEDOM * (
        random.normal(0, ANGLE_PER_HOLD, (5, 3, 2))
        + ANGLE_DRIFT * drift(random, seconds, 1.0, 5, 3, 2)
        + random.normal(0, ANGLE_JITTER, (frames, 5, 3, 2))
    )
    curl = LENGTH_PER_RADIAN_OF_CURL * (posture[..., 0].sum(axis=-1, keepdims=True) - 1)
    stretch = mount.scale * np.exp(_length_errors(seconds, scale_error, random) + curl)
    sizes = motion.lengths * stretch
    anatomy = AVERAGE_ANATOMY._replace(lengths=AVERAGE_ANATOMY.lengths * sizes.reshape(frames, 20))

    turn = rotations(motion.attitude + random.normal(0, ANGLE_PER_HOLD, 3)) @ mount.axes
    palm = (motion.position - mount.origin) @ mount.axes
    palm += random.normal(0, POSITION_JITTER_MM, (frames, 3))
    return Clip(
        joints=as_right(decode(anatomy, posture) @ turn + palm[:, None], hand),
        device=device,
        palm_normal=as_right(PALM_AXES[0] @ turn, hand),
        palm_direction=as_right(PALM_AXES[2] @ turn, hand),
        wrist=as_right(sizes[:, 2, :1] * (WRIST @ turn) + palm, hand),
        frame_ids=np.arange(1, frames + 1),
    )


def finger_proportions(body: np.random.Generator) -> Floats:
    """(5, 3) logarithms of one person's finger bones against the average hand's."""
    return body.normal(0, FINGER_LENGTH, (5, 1)) + body.normal(0, BONE_LENGTH, (5, 3))


def with_estimated_bones(take: Take, person: int, visit: int) -> Take:
    """A first-generation take's real postures, with simulated proportions and Gemini's noise."""
    own, random = np.zeros((5, 4)), stream(person, visit, "bones")
    own[:, 1:], scale_error = finger_proportions(stream(person, "bones")), random.normal()
    clips = []
    for clip in take.clips:
        errors = _length_errors(np.linspace(0, 0.6, len(clip)), scale_error, random)
        fingers = (
            bones(clip.joints).reshape(-1, 5, 4, 3) * np.exp(_AS_GEMINI + own + errors)[..., None]
        )
        palm = clip.joints[:, :1]
        joints = np.concatenate([palm, palm + fingers.cumsum(axis=2).reshape(-1, 20, 3)], axis=1)
        clips.append(replace(clip, joints=joints))
    return replace(take, clips=tuple(clips))


def _length_errors(seconds: Floats, scale_error: float, random: np.random.Generator) -> Floats:
    """(frames, 5, 4) logarithms."""
    errors: Floats = (
        SCALE_PER_VISIT * scale_error
        + SCALE_DRIFT * drift(random, seconds, 0.3, 1, 1)
        + LENGTH_PER_HOLD * random.normal(size=(5, 4))
        + LENGTH_DRIFT * drift(random, seconds, 0.7, 5, 4)
        + LENGTH_JITTER * random.normal(size=(len(seconds), 5, 4))
    )
    return errors
