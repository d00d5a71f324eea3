"""Input that is no live hand, the right way round, is named as such."""

from dataclasses import replace

import numpy as np
import pytest

from handgate_models.catalogue import POSES
from handgate_models.decisions import Reason
from handgate_models.matching import check_take, template_of
from tests.matching.cohort import changed, enrolment, matcher_of, poses, signature

FLIP_Z = np.array([1, 1, -1])


@pytest.fixture(scope="module")
def matcher():
    return matcher_of()


def frames(take, order):
    return replace(take, clips=tuple(clip[order(len(clip))] for clip in take.clips))


def shuffled(count):
    return np.random.default_rng(0).permutation(count)


def frozen(take):
    return changed(take, joints=lambda clip: clip.joints[:1].repeat(len(clip), axis=0))


def mirrored(take, axes=FLIP_Z):
    return changed(take, joints=lambda c: c.joints * axes, wrist=lambda c: c.wrist * axes)


@pytest.mark.parametrize(
    ("reason", "take"),
    [
        (Reason.FROZEN, frozen(poses(1))),
        (Reason.FROZEN, frozen(signature(1))),
        (Reason.FROZEN, changed(poses(1), joints=lambda c: c.joints[:1] + c.joints[:, :1] / 9)),
        (Reason.FROZEN, replace(poses(1), clips=frozen(poses(1)).clips[:2] + poses(1).clips[2:])),
        (Reason.MIRRORED, mirrored(poses(1))),
        (Reason.MIRRORED, mirrored(poses(1), np.array([-1, 1, 1]))),
        (Reason.MIRRORED, mirrored(signature(1))),
        (Reason.MIRRORED, replace(poses(1), hand="left")),
        (Reason.OUT_OF_ORDER, changed(signature(1), timestamps_us=lambda c: shuffled(len(c)))),
        (Reason.OUT_OF_ORDER, changed(poses(1), timestamps_us=lambda c: (c.frame_ids + 9) % 30)),
    ],
)
def test_it_is_retried_and_not_enrolled(matcher, reason, take):
    for decision in (matcher.identify(take), matcher.verify("1", take)):
        assert (decision.outcome, decision.reason) == ("retry", reason)
    review = matcher.review([signature(40), take])
    assert (review.refusal, review.take_index) == (reason, 1)


@pytest.mark.parametrize("hand", ["left", "right"])
def test_a_mirror_shows_in_all_but_the_flattest_single_pose(hand):
    takes = [poses(2, shown=[pose], hand=hand) for pose in POSES]
    assert {check_take(take) for take in takes} == {None}
    assert [check_take(mirrored(take)) for take in takes].count(Reason.MIRRORED) >= len(POSES) - 1


@pytest.mark.parametrize("show", [poses, signature])
def test_frames_that_can_be_sorted_are(matcher, show):
    take = frames(show(1), shuffled)
    assert matcher.identify(take) == matcher.identify(show(1))
    untimed = (changed(each, timestamps_us=lambda _: None) for each in (take, show(1)))
    assert len(set(map(matcher.identify, untimed))) == 1


@pytest.mark.parametrize("show", [poses, signature])
def test_a_stream_may_repeat_frames_and_one_device_may_stall(matcher, show):
    take = show(1)
    assert matcher.identify(frames(take, lambda count: np.arange(count) // 2 * 2)).person == "1"
    stalled = [
        f if c.device == "Vertical" else c
        for c, f in zip(take.clips, frozen(take).clips, strict=True)
    ]
    assert matcher.identify(replace(take, clips=tuple(stalled))).person == "1"


def test_someone_enrolled_mirrored_is_recognised_once_the_client_is_put_right():
    matcher = matcher_of([])
    matcher.add("1", template_of(list(map(mirrored, enrolment(1)))))
    assert [matcher.verify("1", show(1)).person for show in (poses, signature)] == ["1", "1"]
