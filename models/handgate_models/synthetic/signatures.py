"""A personal flourish in the air, never the same twice, and the hand that carries it."""

import numpy as np

from handgate_models.average_hand import AVERAGE_ANATOMY
from handgate_models.hpbm import decode
from handgate_models.skeleton import INDEX_TIP, Floats
from handgate_models.synthetic.noise import drift, rotations
from handgate_models.synthetic.tracker import Motion

STROKES = 14
STROKE_MM = np.array([11.0, 13.0, 3.5])

# A manner of signing: its usual value, and standard deviations between people and between visits.
# They follow real signers' roughly.
WRIST_SHARE = 0.42, 0.13, 0.035  # of a stroke sideways or upwards, made by turning the hand
CROSSING = 0.0, 0.1, 0.035  # how far a stroke along one axis turns the hand about the other
FINGER_SHARE = 0.08, 0.06, 0.025  # of a stroke upwards, made by bending the finger
AIM = np.radians([20.0, 10.0]), np.radians([5.0, 11.0]), np.radians(2.0)  # upwards, and to the left
FIDGET = np.radians(3.0), 0.35, 0.2  # of the hand and finger, with deviations as factors
_LEVER_MM, _FINGER_MM = 150.0, 70.0  # to the fingertip, from the wrist and from the knuckle


def signature_path(
    habit: np.random.Generator, visit: np.random.Generator, rate_hz: float
) -> tuple[Floats, Floats]:
    """Seconds, and the (frames, 3) path in millimetres about its centre."""
    duration = habit.uniform(3.0, 5.0)
    cycles = habit.uniform(0.3, 2.2, STROKES) * duration
    phases = habit.uniform(0, 2 * np.pi, (STROKES, 3))
    reach = habit.rayleigh(0.8, (STROKES, 3)) * STROKE_MM * (duration / cycles[:, None]) ** 0.5
    # The first stroke runs in circles, as a pen does through a row of letters.
    cycles[0], phases[0, 1] = habit.uniform(1.5, 2.2) * duration, phases[0, 0] + np.pi / 2
    reach[0] = habit.uniform(2.0, 2.6) * STROKE_MM
    sweep = habit.normal([210, 0, 0], [30, 30, 30])

    seconds = np.arange(0, duration * np.exp(visit.normal(0, 0.08)), 1 / rate_hz)
    progress = np.exp(0.15 * drift(visit, seconds, 0.5)).cumsum()
    progress = (progress - progress[0]) / (progress[-1] - progress[0])
    reach *= np.exp(visit.normal(0, 0.2, reach.shape))
    phases += visit.normal(0, 0.25, phases.shape)
    strokes = reach * np.sin(2 * np.pi * progress[:, None, None] * cycles[:, None] + phases)
    path = strokes.sum(axis=1) + (progress[:, None] - 0.5) * sweep
    slant = np.eye(3) * np.exp(visit.normal(0, 0.08)) + visit.normal(0, 0.06, (3, 3))
    return seconds, path @ slant + 5 * drift(visit, seconds, 0.4, 3)


def carry(
    still: Motion, path: Floats, habit: np.random.Generator, visit: np.random.Generator
) -> Motion:
    """The hand turns and the finger bends for part of each stroke, and the arm does the rest."""

    def manner(usual: float | Floats, people: float | Floats, visits: float, count: int) -> Floats:
        return habit.normal(usual, people, count) + visit.normal(0, visits, count)

    seconds = still.seconds
    sideways, upwards = manner(*WRIST_SHARE, 2).clip(0.03, 0.85)
    rises, veers = manner(*CROSSING, 2)
    fidget = FIDGET[0] * np.exp(manner(0, *FIDGET[1:], 2))
    # The arm makes the long sweep across the page.
    x, y, _ = (path - 0.65 * np.linspace(-0.5, 0.5, len(path))[:, None] * (path[-1] - path[0])).T
    turn = np.stack([upwards * y + rises * x, -sideways * x + veers * y], axis=1) / _LEVER_MM
    attitude = still.attitude.copy()
    attitude[:, :2] += turn + manner(*AIM, 2) + fidget[0] * drift(visit, seconds, 0.3, 2)
    posture = still.posture.copy()
    bend = (
        fidget[1] * drift(visit, seconds, 0.4, 1)[:, 0] - manner(*FINGER_SHARE, 1) * y / _FINGER_MM
    )
    posture[:, 1, 0, 0] += np.radians(15) + bend

    anatomy = AVERAGE_ANATOMY._replace(lengths=AVERAGE_ANATOMY.lengths * still.lengths.ravel())
    reach = np.einsum("fi,fij->fj", decode(anatomy, posture)[:, INDEX_TIP], rotations(attitude))
    position = still.position + path - (reach - reach.mean(axis=0))
    return still._replace(posture=posture, position=position, attitude=attitude)
