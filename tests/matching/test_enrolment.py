import numpy as np
import pytest

from handgate_models.decisions import Reason
from handgate_models.matching import Matcher, Template, load_starter, template_of
from tests.matching.cohort import POSES, changed, enrolment, matcher_of, person, poses, signature


@pytest.fixture(scope="module")
def matcher():
    return matcher_of()


def test_a_full_enrolment_passes_without_advice(matcher):
    review = matcher.review(enrolment(40))
    assert (review.refusal, review.advice) == (None, ())
    assert review.trials == {"poses": True, "signature": True}


def test_a_thin_enrolment_is_told_what_would_help(matcher):
    takes, more_poses = matcher.review([poses(40, shown=POSES[:2])]).advice
    assert "2 more" in takes
    assert "4 poses" in more_poses


def test_a_take_by_someone_else_is_pointed_out(matcher):
    takes = [signature(40, 0), signature(41, 0), signature(40, 1), signature(40, 2)]
    review = matcher.review(takes)
    assert (review.refusal, review.take_index) == (Reason.TAKES_DISAGREE, 1)


@pytest.mark.parametrize("order", ["ABC", "AAB", "ABAB", "AABB"])
def test_several_peoples_poses_do_not_enrol_as_one(order):
    matcher = Matcher(load_starter())
    mixtures = (
        [poses(first + "ABC".index(who), visit) for visit, who in enumerate(order)]
        for first in range(100, 160, 3)
    )
    reviews = [matcher.review(takes) for takes in mixtures]
    assert [review.refusal for review in reviews].count(Reason.TAKES_DISAGREE) >= 18
    # Where lookalikes slip through, a last take by someone new still fails the trial login.
    if order[-1] not in order[:-1]:
        assert not any(review.trials.get("poses") for review in reviews)


def test_honest_enrolments_are_seldom_refused():
    matcher = Matcher(load_starter())
    assert sum(bool(matcher.review(enrolment(index)).refusal) for index in range(70)) <= 1


@pytest.mark.parametrize("show", [poses, signature])
def test_added_takes_must_be_the_enrolled_persons(matcher, show):
    assert matcher.review([show(1, 30)], "1").refusal is None
    theirs = [show(40, visit) for visit in range(3)]
    for takes, at_fault in ((theirs, 0), ([show(1, 30), *theirs], 1)):
        review = matcher.review(takes, "1")
        assert (review.refusal, review.take_index) == (Reason.TAKES_DISAGREE, at_fault)


def test_a_forgery_is_not_added(matcher):
    forgery = signature(100, imitating=person(2))
    assert matcher.review([forgery], "2").refusal == Reason.TAKES_DISAGREE


def test_a_new_pose_is_added_only_beside_enrolled_ones(matcher):
    assert matcher.review([poses(1, shown=["C"])], "1").refusal == Reason.NO_SHARED_POSE
    assert matcher.review([poses(1, shown=[*POSES, "C"])], "1").refusal is None


def test_the_other_hand_is_added_with_a_word_that_nothing_could_check_it(matcher):
    review = matcher.review([poses(1, visit, hand="left") for visit in range(3)], "1")
    assert review.refusal is None
    assert "nothing enrolled to be compared with" in review.advice[-1]


def test_the_trial_login_is_held_to_the_logins_own_threshold(matcher):
    assert matcher.review([poses(40)]).trials == {"poses": None}
    review = matcher.review(enrolment(40)[:3], login_fmr=1e-16)
    assert (review.refusal, review.trials) == (None, {"poses": False})
    assert "trial login" in review.advice[0]


@pytest.mark.parametrize("show", [poses, signature])
def test_the_same_hand_is_refused_under_a_second_name(matcher, show):
    review = matcher.review([show(2, visit) for visit in range(30, 33)])
    assert (review.refusal, review.same_as) == (Reason.ALREADY_ENROLLED, "2")


@pytest.mark.parametrize(
    "draw",
    [
        lambda t: (200 * t, 0 * t),
        lambda t: (60 * np.cos(2 * np.pi * t), 60 * np.sin(2 * np.pi * t)),
        lambda t: (70 * np.cos(8 * np.pi * t), 40 * np.sin(8 * np.pi * t)),
        lambda t: (100 * np.sin(10 * np.pi * t), 0 * t),
        lambda t: (150 * t, 150 * np.abs(t - 0.3)),
        lambda t: (0 * t, 0 * t),
    ],
    ids=["line", "circle", "four ovals", "wave", "tick", "twitch"],
)
def test_a_simple_sign_is_refused(matcher, draw):
    def drawn(clip):
        x, y = draw(np.linspace(0, 1, len(clip)))
        tremor = np.random.default_rng(0).normal(0, 0.7, (len(clip), 3))
        return clip.joints[:1] + (np.stack([x, y, 0 * x], axis=1) + tremor)[:, None]

    review = matcher.review([changed(signature(40), joints=drawn)])
    assert review.refusal == Reason.SIGNATURE_TOO_SIMPLE


def test_a_fist_is_not_enrolled_as_an_open_palm(matcher):
    fist = changed(poses(40, shown=["ClosedFist"]), pose=lambda clip: "OpenPalm")
    assert matcher.review([fist]).refusal == Reason.WRONG_POSE


def test_a_stored_template_gives_the_same_scores(matcher):
    restored = matcher_of()
    restored.add("1", Template.from_bytes(template_of(enrolment(1)).to_bytes()))
    for take in (poses(1), signature(1)):
        assert restored.identify(take) == matcher.identify(take)
