"""A signature needs its signer's hand. These forgers are synthetic."""

from dataclasses import replace

import numpy as np
import pytest

from handgate_models.decisions import Reason
from handgate_models.matching import template_of
from handgate_models.skeleton import INDEX_TIP, PALM
from tests.matching.cohort import ENROLLED, both, changed, matcher_of, person, poses, signature


@pytest.fixture(scope="module")
def matcher():
    return matcher_of()


def forgery(victim, forger):
    return signature(forger, imitating=person(victim))


def tip_and_palm(take, *, wrist=False):
    def two_joints(clip):
        joints = np.full_like(clip.joints, np.nan)
        joints[:, [PALM, INDEX_TIP]] = clip.joints[:, [PALM, INDEX_TIP]]
        return joints

    return changed(take, joints=two_joints, wrist=lambda clip: clip.wrist if wrist else None)


FORGERIES = [(victim, 100 + 5 * victim + n) for victim in ENROLLED for n in range(5)]


def test_watchers_stay_within_the_stated_rate_on_every_route(matcher):
    (stated,) = (rates.watcher_rate for rates in matcher.expected_rates() if rates.watcher_rate)
    takes = [(str(victim), forgery(victim, forger)) for victim, forger in FORGERIES]
    verified = {take for victim, take in takes if matcher.verify(victim, take).person}
    identified = {take for _, take in takes if matcher.identify(take, fpir=0.1).person}
    assert identified <= verified
    assert len(verified) <= stated * len(takes)
    assert [matcher.identify(take).candidate for _, take in takes] == [v for v, _ in takes]


def test_the_enrolled_path_itself_does_not_outweigh_a_wrong_hand(matcher):
    def with_larger_hand(clip):
        tip = clip.joints[:, INDEX_TIP, None]
        return tip + 1.4 * (clip.joints - tip)

    enrolled = signature(1, visit=0)
    assert matcher.verify("1", enrolled).outcome == "match"
    assert matcher.verify("1", changed(enrolled, joints=with_larger_hand)).score < 0


def test_the_right_hand_must_write_the_right_word(matcher):
    assert {matcher.verify(str(i), forgery(i + 50, i)).outcome for i in ENROLLED} == {"unknown"}


def test_rivals_do_not_help_a_forger(matcher):
    take = forgery(1, 100)
    assert matcher_of([1]).verify("1", take) == matcher.verify("1", take)


def test_a_strangers_poses_do_not_ride_in_beside_a_signature(matcher):
    assert matcher.identify(both(poses(2), signature(2))).credentials == ("poses", "signature")
    for take in (
        both(poses(100), signature(2)),
        both(poses(3), signature(2)),
        both(poses(2), forgery(2, 100)),
    ):
        assert matcher.identify(take).outcome == matcher.verify("2", take).outcome == "unknown"


@pytest.mark.parametrize("wrist", [False, True])
def test_a_client_with_few_joints_works_and_takes_fuller_probes(wrist):
    matcher = matcher_of([])
    for index in ENROLLED:
        takes = [tip_and_palm(signature(index, visit), wrist=wrist) for visit in range(5)]
        matcher.add(str(index), template_of(takes))
    for show in (signature, lambda index: tip_and_palm(signature(index), wrist=wrist)):
        assert sum(matcher.identify(show(index)).person == str(index) for index in ENROLLED) >= 10
    without_wrist = matcher.verify("1", tip_and_palm(signature(1)))
    assert without_wrist.reason == (Reason.MISSING_JOINTS if wrist else None)


def test_leaving_joints_out_never_helps(matcher):
    take = signature(1)
    garbled = changed(
        take,
        joints=lambda clip: np.nan_to_num(
            tip_and_palm(replace(take, clips=(clip,))).clips[0].joints
        ),
    )
    for fewer in (tip_and_palm(take), tip_and_palm(take, wrist=True), garbled):
        assert (
            matcher.verify("1", fewer).reason
            == matcher.identify(fewer).reason
            == Reason.MISSING_JOINTS
        )
    assert matcher.verify("1", changed(take, wrist=lambda _: None)) == matcher.verify("1", take)


def test_one_sparse_take_does_not_open_a_full_enrolment_to_sparse_probes():
    matcher = matcher_of([])
    takes = [*(signature(1, visit) for visit in range(4)), tip_and_palm(signature(1, 4))]
    matcher.add("1", template_of(takes))
    assert matcher.verify("1", signature(1)).outcome == "match"
    assert matcher.verify("1", tip_and_palm(signature(1))).reason == Reason.MISSING_JOINTS
