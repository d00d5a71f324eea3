"""Simulated forgeries: one person's drawing, at the fingertip of another person's real hand.

A real forger's hand would move with the drawing, and these don't. So they flatter a matcher that
looks at how the hand carries the finger, and the imitation protocol has to be read beside them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from handgate_models.skeleton import INDEX_TIP, Floats
from handgate_models.takes import Clip, Take

Forgery: TypeAlias = Callable[[Clip, Clip, np.random.Generator], Clip]

WOBBLE = 0.2  # of the outline's smaller spread
_WOBBLE_WAVES = 6


def forge(kind: Forgery, victim: Take, forger: Take, random: np.random.Generator) -> Take:
    """On each device that saw both of them sign."""
    hands = {clip.device: clip for clip in forger.clips if clip.is_signature and len(clip) > 1}
    drawings = (c for c in victim.clips if c.is_signature and len(c) > 1 and c.device in hands)
    return Take(victim.hand, tuple(kind(clip, hands[clip.device], random) for clip in drawings))


def mimic(victim: Clip, forger: Clip, random: np.random.Generator) -> Clip:
    """The victim's exact path and timing."""
    frames = np.linspace(0, len(forger) - 1, len(victim))
    return _carried(victim, victim.joints[:, INDEX_TIP], forger, frames)


def traced(victim: Clip, forger: Clip, random: np.random.Generator, *, even: bool) -> Clip:
    """The victim's outline in x and y, wobbly, with the forger's depth, at their pace or evenly."""
    outline, own = victim.joints[:, INDEX_TIP, :2], forger.joints[:, INDEX_TIP]
    progress = np.linspace(0, 1, len(forger)) if even else _along(own[:, :2])
    drawn = _at(progress, _along(outline), outline)
    waves = np.arange(1, _WOBBLE_WAVES + 1) * progress[:, None] + random.random(
        (2, 1, _WOBBLE_WAVES)
    )
    wobble = (np.sin(2 * np.pi * waves) * random.normal(size=(2, 1, _WOBBLE_WAVES))).sum(axis=2).T
    drawn += wobble / (wobble.std(axis=0) + 1e-9) * WOBBLE * outline.std(axis=0).min()
    return _carried(forger, np.c_[drawn, own[:, 2]], forger, np.arange(len(forger), dtype=float))


FORGERIES: dict[str, Forgery] = {
    "mimic": mimic,
    "traced_own_pace": partial(traced, even=False),
    "traced_even_pace": partial(traced, even=True),
}


def _carried(timing: Clip, tip: Floats, forger: Clip, frames: Floats) -> Clip:
    """The forger's hand at those of their frames, as offsets from the fingertip."""
    own, known = forger.joints[:, INDEX_TIP], np.arange(len(forger), dtype=float)
    joints = _at(frames, known, (forger.joints - own[:, None]).reshape(len(forger), -1))
    wrist = None if forger.wrist is None else _at(frames, known, forger.wrist - own) + tip
    return replace(
        timing,
        joints=(joints.reshape(len(tip), -1, 3) + tip[:, None]).astype(np.float32),
        wrist=None if wrist is None else wrist.astype(np.float32),
        palm_normal=None,
        palm_direction=None,
    )


def _along(path: Floats) -> Floats:
    """Each point's share of the way."""
    way = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    share: Floats = way / max(way[-1], 1e-9)
    return share


def _at(wanted: Floats, known: Floats, values: Floats) -> Floats:
    return np.stack([np.interp(wanted, known, column) for column in values.T], axis=1)
