import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from handgate_models.average_hand import AVERAGE_ANATOMY, canonical_joints
from handgate_models.hpbm import BadHand, align, checked_joints, decode, encode
from handgate_models.hpbm.slsqp import decode_slsqp
from handgate_sensor.recordings import read_recordings
from tests.hpbm.hands import moved, some_hands, worst_mm
from tests.needs import shared_file

seeds = st.integers(0, 2**32)
sides = st.sampled_from(["left", "right"])


def round_trip_mm(joints, hand="right"):
    return worst_mm(align(decode(*encode(joints, hand), hand), joints), joints)


@pytest.mark.parametrize(
    ("name", "hand"), [("stb", "left"), ("rhd", "right"), ("shrec17", "right")]
)
def test_real_keypoints_come_back(name, hand):
    joints = checked_joints(np.load(shared_file(f"keypoints-{name}.npz"))["joints"])
    assert round_trip_mm(joints, hand) < 0.01


@pytest.mark.parametrize("name", ["gemini-stream", "poses-25"])
def test_real_leap_hands_come_back_even_in_float32(name):
    takes = [recorded.take for recorded in read_recordings(shared_file(f"{name}.parquet")).takes()]
    assert takes
    for take in takes:
        joints = np.concatenate([clip.joints for clip in take.clips]).astype(np.float32)
        assert round_trip_mm(joints, take.hand) < 0.01


@given(seeds, sides)
def test_any_21_points_come_back(seed, hand):
    assert round_trip_mm(np.random.default_rng(seed).normal(0, 50, (8, 21, 3)), hand) < 1e-6


@given(arrays(float, (5, 3, 2), elements=st.sampled_from([0, 90, -90, 180])), st.booleans(), sides)
def test_flat_palms_and_straight_or_folded_fingers_come_back(degrees, flat, hand):
    anatomy = AVERAGE_ANATOMY._replace(curvatures=AVERAGE_ANATOMY.curvatures * (not flat))
    assert round_trip_mm(decode(anatomy, np.radians(degrees), hand), hand) < 1e-6


@given(seeds)
def test_parameters_ignore_placement_and_side(seed):
    joints = some_hands(count=3, seed=seed)
    anatomy, posture = encode(joints)
    for other in encode(moved(joints, seed)), encode(moved(joints * [1, -1, 1], seed), "left"):
        np.testing.assert_allclose(other.posture, posture, atol=1e-9)
        np.testing.assert_allclose(np.hstack(other.anatomy), np.hstack(anatomy), atol=1e-9)


def test_static_parameters_follow_the_papers_equations():
    joints = np.random.default_rng(0).normal(size=(30, 21, 3))
    roots = joints[:, 1::4] - joints[:, :1]

    def angles_between(vectors):
        units = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
        return np.arccos((units[:, :-1] * units[:, 1:]).sum(-1))

    normals = np.cross(roots[:, :-1], roots[:, 1:])
    signs = np.sign((normals[:, :3] * (roots[:, 2:] - roots[:, 1:4])).sum(-1))
    anatomy = encode(joints).anatomy
    np.testing.assert_allclose(anatomy.lengths[:, ::4], np.linalg.norm(roots, axis=-1))
    np.testing.assert_allclose(anatomy.root_angles, angles_between(roots))
    np.testing.assert_allclose(abs(anatomy.curvatures), angles_between(normals))
    np.testing.assert_array_equal(anatomy.curvature_signs, signs)


def test_flexion_is_towards_the_palm_and_abduction_towards_the_thumb():
    posture = np.zeros((5, 3, 2))
    posture[1, 0, 0] = posture[2, 0, 1] = np.pi / 2
    joints = decode(AVERAGE_ANATOMY, posture)
    np.testing.assert_allclose(joints[6] - joints[5], [0, -35, 0], atol=1e-9)
    np.testing.assert_allclose(joints[10] - joints[9], [-39, 0, 0], atol=1e-9)


@pytest.mark.parametrize(("pose", "hand"), [("OK", "right"), ("ClosedFist", "left")])
def test_the_closed_form_finds_what_slsqp_finds(pose, hand):
    parameters = encode(canonical_joints(pose))
    closed = decode(*parameters, hand)
    assert worst_mm(align(decode_slsqp(*parameters, hand), closed), closed) < 0.01


def test_alignment_never_mirrors():
    joints = some_hands()
    assert worst_mm(align(moved(joints, 1) * 3, joints, scale=True), joints) < 1e-9
    assert worst_mm(align(joints * [-1, 1, 1], joints), joints) > 10


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda hand: np.nan, "sample 7 has NaN or infinity at joint 9"),
        (lambda hand: np.inf, "sample 7 has NaN or infinity at joint 9"),
        (lambda hand: 1e200, "sample 7 is absurdly far at joint 9"),
        (lambda hand: hand[10], "sample 7 has a zero-length bone from joint 9 to joint 10"),
        (lambda hand: (hand[0] + hand[5]) / 2, "sample 7 .* in line with joints 5 and 9"),
    ],
)
def test_a_bad_sample_is_named(damage, message):
    joints = some_hands()
    joints[7, 9] = damage(joints[7])
    with pytest.raises(BadHand, match=message):
        checked_joints(joints)


@pytest.mark.parametrize(
    ("joints", "message"),
    [
        (np.ones((4, 20, 3)), r"not \(4, 20, 3\): sample 0 is \(20, 3\)"),
        (np.ones((0, 21, 3)), "no samples"),
        ([[[1, 2, 3]] * 21, [[1, 2, 3]] * 20], "sample 1 has other sizes"),
        ([[[1, 2, 3]] * 21, [["x", 2, 3]] * 21], "sample 1 .* not numbers"),
    ],
)
def test_a_wrong_shape_is_named(joints, message):
    with pytest.raises(BadHand, match=message):
        checked_joints(joints)
