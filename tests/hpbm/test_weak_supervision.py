import numpy as np
import pytest

from handgate_models.average_hand import AVERAGE_ANATOMY, posture_of
from handgate_models.hpbm import (
    PRIOR_LIMITS,
    Limits,
    align,
    decode,
    encode,
    generate_hands,
    plausibility,
    random_views,
)
from tests.hpbm.hands import PALM_ROOTED, WRIST_ROOTED, some_hands, worst_mm
from tests.needs import shared_file


@pytest.mark.parametrize("plausible", [False, True])
@pytest.mark.parametrize("limits", [PRIOR_LIMITS, Limits.of(some_hands(count=5))])
def test_generated_hands_fill_the_limits_on_the_targets_anatomy(limits, plausible):
    target = WRIST_ROOTED._replace(hand="left")
    anatomy, posture = encode(generate_hands(target, 2500, limits, plausible=plausible), "left")
    shares = (posture - limits.low) / (limits.high - limits.low)
    assert len(shares) == 2500
    assert 0 <= shares.min() <= shares.min(axis=0).max() < 0.05
    assert 1 >= shares.max() >= shares.max(axis=0).min() > 0.95
    np.testing.assert_allclose(np.hstack(anatomy) - np.hstack(target.anatomy), 0, atol=1e-9)


def test_views_are_rigid_projections_from_every_side():
    hands = generate_hands(PALM_ROOTED, 2000)
    joints, keypoints = random_views(hands)
    assert worst_mm(align(hands, joints), joints) < 1e-9
    np.testing.assert_allclose(keypoints * joints[..., 2:], joints[..., :2])
    assert joints[..., 2].min() > 100
    assert abs((joints[:, 9] - joints[:, 0]).mean(axis=0)).max() < 1.5


def score_of(*changes):
    posture = posture_of("Stop")
    for place, degrees in changes:
        posture[place] = np.radians(degrees)
    return plausibility(decode(AVERAGE_ANATOMY, posture), "right").item()


def test_an_easy_pose_scores_one():
    assert score_of() == 1


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param([((1, 1, 0), -50)], id="bent backwards"),
        pytest.param([((1, 2, 0), 80)], id="only the tip bent"),
        pytest.param([((3, 0, 0), 100), ((2, 0, 0), -10)], id="ring finger alone"),
        pytest.param([((1, 0, 1), -19), ((2, 0, 1), 13)], id="fingers through one another"),
    ],
)
def test_what_no_hand_does_scores_low(changes):
    assert score_of(*changes) < 0.1


def test_plausible_sampling_raises_the_score():
    uniform, chosen = (generate_hands(PALM_ROOTED, 500, plausible=p) for p in (False, True))
    assert np.median(plausibility(uniform)) < 0.5 < np.quantile(plausibility(chosen), 0.01)


def test_real_hands_outscore_uniform_ones_within_the_same_limits():
    real = np.load(shared_file("keypoints-rhd.npz"))["joints"]
    uniform = generate_hands(WRIST_ROOTED, 2000, Limits.of(real))
    assert np.median(plausibility(uniform)) < 0.3 < 0.8 < np.median(plausibility(real))
