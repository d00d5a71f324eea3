"""The signer's hand and manner, as named measures that don't depend on where the device is."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from handgate_models.matching.signature.path import STEPS, Joints, Path, blur
from handgate_models.matching.template import Arrays
from handgate_models.skeleton import Floats, unit
from handgate_models.takes import Hand

Aspect: TypeAlias = Literal["geometry", "sway", "carriage"]


class Trait(NamedTuple):
    aspect: Aspect
    needs: Joints = Joints.TIP


# These owe little to what is written, and are hard to see. Lengths and ratios are logarithms.
TRAITS = {
    "finger_length": Trait("geometry"),  # from the palm to the tip
    "hand_length": Trait("geometry", Joints.WRIST),  # from the wrist to the palm
    "finger_to_hand": Trait("geometry", Joints.WRIST),
    "bend": Trait("geometry", Joints.WRIST),  # radians between those two
    "flexing": Trait("sway"),  # how much the finger's length varies
    "bending": Trait("sway", Joints.WRIST),  # and the bend
    "finger_sway": Trait("sway"),  # how far its direction strays
    "hand_sway": Trait("sway", Joints.WRIST),
    "palm_share": Trait("carriage"),  # the palm's strokes against the tip's
    "finger_share": Trait("carriage"),  # the tip's about the palm, likewise
    "hand_share": Trait("carriage", Joints.WRIST),  # the palm's about the wrist
    # How far the palm or wrist goes along one axis for each millimetre that the tip goes along one:
    # x along the writing, y upwards on the page, and z where the finger points.
    "palm_x_by_x": Trait("carriage"),
    "palm_y_by_y": Trait("carriage"),
    "palm_z_by_z": Trait("carriage"),
    "palm_x_by_y": Trait("carriage"),
    "palm_z_by_y": Trait("carriage"),
    "palm_y_by_x": Trait("carriage"),
    "palm_z_by_x": Trait("carriage"),
    "wrist_x_by_x": Trait("carriage", Joints.WRIST),
    "wrist_y_by_y": Trait("carriage", Joints.WRIST),
}
# A watcher could copy these. Each has what two takes by one person usually differ by.
RHYTHM = {"duration": 0.11, "speed": 0.13, "speed_spread": 0.06}
DEPTH = {"size": 0.12, "height": 0.13, "depth": 0.22, "z_by_y": 0.11, "z_by_x": 0.07}

_TIP, _PALM, _GIVEN_WRIST, _PLACED_WRIST = range(4)
_GOES, _BY = np.array([0, 1, 2, 0, 2, 1, 2]), np.array([0, 1, 2, 1, 1, 0, 0])
_WRITING = np.arange(STEPS)[24:-24:2]  # without the steps in which the hand starts and stops
_SWEEP = blur(len(_WRITING), 10)


def describe(path: Path) -> dict[str, Floats]:
    """All that needs no page axes, which come from the enrolment. Pairs are for the two wrists."""
    points = path.points[_WRITING]
    tip = points[:, _TIP]
    # The arm makes everyone's sweep across the page. People differ in what makes the strokes.
    # One point at a time, since a larger product would wake BLAS's threads.
    strokes = points - (_SWEEP @ np.ascontiguousarray(points.swapaxes(0, 1))).swapaxes(0, 1)
    # The finger from the palm, then the palm from each wrist.
    limbs, turning = (a[:, [_TIP, _PALM, _PALM]] - a[:, _PALM:] for a in (points, strokes))
    directions, speeds = unit(limbs), _norms(np.diff(tip, axis=0))
    mean_directions = unit(directions.mean(axis=0))
    bends = np.arccos(np.einsum("ti,twi->tw", directions[:, 0], directions[:, 1:]).clip(-1, 1))
    lengths = _norms(
        np.concatenate([limbs, directions - mean_directions, turning, strokes[:, :2]], 1)
    )
    ranked = np.sort(np.concatenate([bends, lengths], axis=1), axis=0)
    low, middle, high = ranked[[len(tip) // 5, len(tip) // 2, 4 * len(tip) // 5]]
    bend, length, sway, turn, (stroke, palm_stroke) = np.split(middle + 1e-3, [2, 5, 8, 11])
    bending, flexing = (high - low)[:2], (high - low)[2] / length[0]
    plain = np.log([
        [length[0], length[w], length[0] / length[w], np.exp(bend[w - 1]),
         flexing + 0.01, bending[w - 1] + 0.01, sway[0] + 0.01, sway[w] + 0.01,
         palm_stroke / stroke, turn[0] / stroke + 0.02, turn[w] / stroke + 0.02]
        for w in (1, 2)
    ])  # fmt: skip
    # The widest strokes count no more than a usual one, so that a jump of the tracker doesn't rule.
    steady = strokes[:, _TIP] / np.maximum(lengths[:, -2:-1], stroke) ** 2
    speed = np.sort(speeds)[len(speeds) // 2] + 1e-3
    spread = np.log(speeds + 0.1 * speed).std()
    return {
        "pointing": path.pointing,
        "directions": mean_directions,
        "plain": plain,
        "moments": np.tensordot(strokes, steady, (0, 0)) / len(tip),
        "scatter": np.cov(tip.T),
        "advance": tip[-50:].mean(axis=0) - tip[:50].mean(axis=0),
        "rhythm": np.array([np.log(path.seconds), np.log(speed / path.seconds), spread]),
    }


def writing_direction(enrolled: Arrays) -> Floats:
    """The longest axis of a person's signatures across their pointing, from start to end."""
    pointing = unit(enrolled["pointing"].sum(axis=0))
    across = np.eye(3) - np.outer(pointing, pointing)
    axis: Floats = np.linalg.eigh(across @ enrolled["scatter"].sum(axis=0) @ across)[1][:, -1]
    return axis if axis @ enrolled["advance"].sum(axis=0) >= 0 else -axis


class Manner(NamedTuple):
    """A row for each take."""

    traits: Floats
    posture: Floats  # where the finger and the hand point, in the device's axes
    rhythm: Floats
    depth: Floats


def manner_of(arrays: Arrays, writing: Floats, joints: Joints, hand: Hand) -> Manner:
    """On the page that has `writing` as its x. A left hand is mirrored."""
    z = arrays["pointing"].astype(float)
    x = unit(writing - (z @ writing)[:, None] * z)
    y = x[:, [1, 2, 0]] * z[:, [2, 0, 1]] - x[:, [2, 0, 1]] * z[:, [1, 2, 0]]
    page = np.stack([x if hand == "right" else -x, y, z], axis=1)[:, None]
    moments = page @ arrays["moments"] @ page.swapaxes(2, 3)
    gains = moments / (moments[:, _TIP].diagonal(0, 1, 2)[:, None, None] + 1e-6)
    # With all the joints a given wrist is ignored, so that leaving it out changes nothing.
    wrist = _PLACED_WRIST if joints is Joints.ALL else _GIVEN_WRIST
    plain = arrays["plain"][:, wrist - _GIVEN_WRIST]
    traits = [plain, gains[:, _PALM, _GOES, _BY], gains[:, wrist, [0, 1], [0, 1]]]
    thin, tall, wide = np.log(np.linalg.eigvalsh(arrays["scatter"]).clip(1e-3)).T / 2
    depth = [wide, tall - wide, thin - wide, gains[:, _TIP, 2, 1], gains[:, _TIP, 2, 0]]
    limbs = [0] if joints is Joints.TIP else [0, wrist - _PALM]
    return Manner(
        np.concatenate(traits, axis=1),
        arrays["directions"][:, limbs].reshape(len(z), -1),
        arrays["rhythm"],
        np.stack(depth, axis=1),
    )


def _norms(vectors: Floats) -> Floats:
    norms: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return norms
