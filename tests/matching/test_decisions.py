from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from handgate_models.decisions import Reason
from handgate_models.matching import Matcher, load_starter, template_of
from handgate_models.takes import Take
from tests.matching.cohort import (
    ENROLLED,
    POSES,
    changed,
    enrolment,
    matcher_of,
    poses,
    signature,
)

STRANGERS = range(100, 250)


@pytest.fixture(scope="module")
def matcher():
    return matcher_of()


def test_an_empty_gallery_knows_nobody():
    assert Matcher(load_starter()).identify(poses(0)).outcome == "unknown"


@pytest.mark.parametrize("show", [poses, signature])
@pytest.mark.parametrize("devices", [("Horizontal", "Vertical"), ("Vertical",)])
def test_later_takes_match_and_strangers_do_not(matcher, show, devices):
    later = [matcher.identify(show(i, devices=devices)) for i in ENROLLED]
    assert [decision.candidate for decision in later] == [str(i) for i in ENROLLED]
    assert sum(decision.outcome == "match" for decision in later) >= 8
    let_in = sum(matcher.identify(show(i, devices=devices)).outcome == "match" for i in STRANGERS)
    assert let_in <= 3


def test_a_lower_target_rate_raises_the_threshold():
    take = signature(1)
    usual, strict = matcher_of().identify(take), matcher_of(fpir=1e-30).identify(take)
    assert (usual.outcome, usual.threshold) == ("match", 2)
    assert (strict.outcome, strict.person, strict.score) == ("unknown", None, usual.score)


def test_verifying_accepts_only_the_claimed_person(matcher):
    assert matcher.verify("1", signature(1)).person == "1"
    assert matcher.verify("2", signature(1)).outcome == "unknown"
    assert matcher.verify("nobody", signature(1)).outcome == "unknown"


def test_answers_do_not_depend_on_the_order_of_enrolment():
    forwards, backwards = matcher_of(range(24)), matcher_of(range(23, -1, -1))
    assert forwards.verify("3", poses(3)) == backwards.verify("3", poses(3))
    assert forwards.identify(poses(3)) == backwards.identify(poses(3))


def test_a_removed_person_is_never_named_and_the_rest_still_are():
    matcher = matcher_of()
    matcher.remove("4")
    matcher.add("newcomer", template_of(enrolment(30)))
    assert matcher.identify(signature(4)).outcome == "unknown"
    assert matcher.identify(signature(30)).person == "newcomer"
    assert matcher.identify(signature(5)).person == "5"


def test_the_shortlist_finds_people_in_a_gallery_larger_than_itself():
    matcher = matcher_of(range(70))
    for index in range(0, 70, 7):
        assert matcher.identify(poses(index)).candidate == str(index)
        assert matcher.identify(signature(index)).candidate == str(index)


def test_showing_a_pose_again_is_no_more_evidence(matcher):
    once = poses(1, shown=POSES[:1])
    assert matcher.identify(replace(once, clips=once.clips * 5)) == matcher.identify(once)


def test_labels_may_be_missing_or_in_any_letter_case(matcher):
    take = poses(3)
    expected = matcher.identify(take)
    assert matcher.identify(changed(take, pose=lambda clip: clip.pose.upper())) == expected
    assert matcher.identify(changed(take, pose=lambda clip: None)) == expected


@pytest.mark.parametrize(
    ("reason", "take"),
    [
        (Reason.NO_HAND, Take("right", ())),
        (Reason.NO_HAND, changed(poses(1), joints=lambda clip: clip.joints * np.nan)),
        (Reason.TOO_SHORT, poses(1, frames=2)),
        (Reason.WRONG_HAND, poses(1, hand="left")),
        (Reason.WRONG_UNITS, changed(poses(1), joints=lambda clip: clip.joints / 1000)),
        (Reason.WRONG_UNITS, changed(signature(1), joints=lambda clip: clip.joints / 1000)),
        (Reason.IMPLAUSIBLE_SKELETON, changed(poses(1), joints=lambda c: c.joints * [9, 1, 1])),
        (Reason.NO_SHARED_POSE, poses(1, shown=["Rock"])),
        (Reason.WRONG_POSE, changed(poses(1, shown=["ClosedFist"]), pose=lambda clip: "OpenPalm")),
    ],
)
def test_a_useless_take_is_retried_with_its_reason(matcher, reason, take):
    decision = matcher.identify(take)
    assert (decision.outcome, decision.reason, decision.score) == ("retry", reason, None)


def exchange(matcher, index):
    shown = list(matcher.prompts()[:1])
    while (decision := matcher.identify(poses(index, shown=shown), exchange=True)).next_pose:
        shown.append(decision.next_pose)
    return decision, len(shown)


def test_the_exchange_stops_early_for_its_own_and_keeps_strangers_out(matcher):
    own = [exchange(matcher, index) for index in ENROLLED]
    assert sum(d.person == str(i) for i, (d, _) in enumerate(own)) >= 8
    assert min(count for _, count in own) < len(POSES)
    strangers = [exchange(matcher, index)[0].outcome for index in STRANGERS]
    assert "retry" not in strangers
    assert strangers.count("match") <= 3


def test_the_looks_of_an_exchange_share_one_error_rate(matcher):
    looks = (poses(100, shown=POSES[:count]) for count in range(1, len(POSES) + 1))
    rates = [10 ** -matcher.identify(take, exchange=True).threshold for take in looks]
    assert sum(rates) == pytest.approx(0.01)


def test_a_misread_hold_is_not_asked_for_again(matcher):
    fist = changed(poses(100, shown=["ClosedFist"]), pose=lambda clip: POSES[1])
    take = replace(fist, clips=poses(100, shown=POSES[:1]).clips + fist.clips)
    for decision in (
        matcher.identify(take, exchange=True),
        matcher.verify("1", take, exchange=True),
    ):
        assert decision.next_pose == POSES[2]


def test_the_exchange_asks_only_for_poses_of_the_hand_in_view():
    matcher = matcher_of([])
    right, left = poses(1, 0, ["OpenPalm", "C"]), poses(1, 0, ["OpenPalm", "L"], hand="left")
    matcher.add("1", template_of([right, left]))
    assert matcher.prompts("1")[0] == "OpenPalm"
    assert matcher.verify("1", poses(100, shown=["OpenPalm"]), exchange=True).next_pose == "C"


def test_a_new_sites_first_person_logs_in_by_poses():
    def first_login(index):
        matcher, shown = matcher_of([index], load_starter()), list(POSES[:2])
        while (
            decision := matcher.verify(str(index), poses(index, shown=shown), exchange=True)
        ).next_pose:
            shown.append(decision.next_pose)
        return decision.outcome == "match"

    assert sum(map(first_login, range(30))) >= 27
    matcher = matcher_of([0], load_starter())
    assert not any(matcher.verify("0", poses(index)).person for index in STRANGERS)


@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**32),
    show=st.sampled_from([poses, signature]),
    who=st.sampled_from([1, 100]),
)
def test_any_fixed_mount_gives_the_same_score(seed, show, who):
    random = np.random.default_rng(seed)
    turn, shift = Rotation.random(rng=random).as_matrix(), random.uniform(-300, 300, 3)

    def mounted(take):
        return changed(
            take, joints=lambda c: c.joints @ turn + shift, wrist=lambda c: c.wrist @ turn + shift
        )

    matcher = matcher_of([])
    matcher.add("1", template_of(list(map(mounted, enrolment(1)))))
    upright = matcher_of([1]).verify("1", show(who))
    assert matcher.verify("1", mounted(show(who))).score == pytest.approx(upright.score, abs=0.1)


@given(
    shift=st.tuples(*[st.floats(-150, 150)] * 3),
    turn=st.floats(-0.3, 0.3),
    rate_hz=st.sampled_from([60, 120]),
    seed=st.integers(0, 99),
)
def test_a_signature_matches_anywhere_at_any_frame_rate(matcher, shift, turn, rate_hz, seed):
    rotation = Rotation.from_euler("y", turn).as_matrix()
    take = changed(signature(6, rate_hz=rate_hz), joints=lambda c: c.joints @ rotation + shift)
    random = np.random.default_rng(seed)
    patchy = tuple(clip[random.random(len(clip)) > 0.2] for clip in take.clips)
    assert matcher.identify(replace(take, clips=patchy)).person == "6"


@given(
    show=st.sampled_from([poses, signature]),
    value=st.sampled_from([np.nan, np.inf, -np.inf, 0.0, 3e38]),
    share=st.floats(0, 0.2),
    frozen=st.booleans(),
)
def test_damaged_frames_never_give_a_stranger_a_match(matcher, show, value, share, frozen):
    def damage(clip):
        joints = np.repeat(clip.joints[:1], len(clip), 0) if frozen else clip.joints
        return np.where(np.random.default_rng(0).random(joints.shape) < share**2, value, joints)

    take = changed(show(101), joints=damage, timestamps_us=lambda c: np.zeros(len(c), int))
    decision = matcher.identify(take)
    assert decision.outcome != "match"
    assert decision.score is None or np.isfinite(decision.score)
