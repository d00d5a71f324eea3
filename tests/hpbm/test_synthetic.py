from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from handgate_models.catalogue import POSES
from handgate_models.errors import HandgateError
from handgate_models.hpbm import encode, left_hands, palm_axes
from handgate_models.skeleton import INDEX_TIP, TIPS
from handgate_models.synthetic import SyntheticPerson, canonical_joints
from handgate_sensor.recordings import ML2HP_COLUMNS, read_recordings
from tests.hpbm.commands import handgate

REPLAY_DATA = Path(__file__).parents[2] / "replay_data"
PERSON = SyntheticPerson(3, 7)


def test_the_generator_reproduces_replay_data(tmp_path):
    _, options = (REPLAY_DATA / "README.md").read_text().split("handgate generate FOLDER")
    handgate("generate", tmp_path, *options.split())
    ours, shipped = (
        sorted(file.relative_to(root) for file in root.rglob("*.*"))
        for root in (tmp_path, REPLAY_DATA)
    )
    assert ours == shipped
    assert (tmp_path / "README.md").read_text() == (REPLAY_DATA / "README.md").read_text()
    for file in set(ours) - {Path("README.md")}:
        made, stored = (
            pl.read_csv(root / file, infer_schema_length=None) for root in (tmp_path, REPLAY_DATA)
        )
        assert tuple(stored.columns[:247]) == tuple(ML2HP_COLUMNS)
        assert_frame_equal(made, stored, abs_tol=0.011)  # another processor may round otherwise


def test_a_generated_cohort_has_strangers_and_signatures(tmp_path):
    options = "--people 1 --strangers 1 --enrolments 1 --probes 1 --poses C --hand left"
    handgate("generate", tmp_path, *options.split(), "--signatures")
    takes = read_recordings(tmp_path).takes()
    assert {t.take.hand for t in takes} == {"left"}
    assert sorted((t.subject, t.role, t.take.clips[0].pose) for t in takes) == [
        (subject, role, pose)
        for subject, role in [("1", "enroll"), ("1", "probe"), ("2", "probe")]
        for pose in ("C", "Signature")
    ]


def test_generate_refuses_before_it_writes(tmp_path):
    with pytest.raises(HandgateError, match=r"'Wave'.*OpenPalm"):
        handgate("generate", tmp_path, "--poses", "L,Wave")
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(HandgateError, match="not empty"):
        handgate("generate", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("pose", "raised"),
    {
        "OpenPalm": "imrp",
        "Four": "imrp",
        "Stop": "imrp",
        "Spok": "imrp",
        "OK": "mrp",
        "One": "i",
        "L": "i",
        "Two": "im",
        "Three": "imr",
        "Call": "p",
        "Rock": "ip",
        "Spiderman": "ip",
        "ClosedFist": "",
        "Like": "",
        "Dislike": "",
        "Tiger": "",
        "C": "",
    }.items(),
)
def test_poses_raise_the_fingers_that_their_names_say(pose, raised):
    curls = np.degrees(encode(canonical_joints(pose)).posture[1:, :, 0].sum(axis=1))
    assert "".join(np.array(list("imrp"))[curls < 60]) == raised


def test_thumbs_do_what_the_names_say():
    ring = canonical_joints("OK")
    assert np.linalg.norm(ring[TIPS[0]] - ring[INDEX_TIP]) < 12
    like, dislike = PERSON.take(["Like", "Dislike"], visit=0, devices=["Horizontal"]).clips
    assert (like.joints[:, TIPS[0], 1] > like.joints[:, 0, 1] + 40).all()
    assert (dislike.joints[:, TIPS[0], 1] < dislike.joints[:, 0, 1] - 40).all()


def test_a_visit_is_repeatable_and_the_next_is_fresh():
    whole = PERSON.take(["L", "OK"], visit=1).clips
    alone = PERSON.take(["OK"], visit=1, devices=["Vertical"]).clips[0]
    np.testing.assert_array_equal(whole[3].joints, alone.joints)
    assert abs(PERSON.take(["L"], visit=2).clips[0].joints - whole[0].joints).mean() > 1
    assert whole[0].timestamps_us[-1] < whole[2].timestamps_us[0]
    np.testing.assert_array_equal(whole[0].timestamps_us, whole[1].timestamps_us)


@pytest.mark.parametrize("hand", ["left", "right"])
def test_palm_axes_and_wrist_agree_with_the_joints(hand):
    mirror = [-1 if hand == "left" else 1, 1, 1]
    for clip in PERSON.take(list(POSES), visit=0, hand=hand).clips:
        axes = palm_axes(clip.joints * mirror) * mirror
        np.testing.assert_allclose(clip.palm_normal, axes[:, 0], atol=1e-9)
        np.testing.assert_allclose(clip.palm_direction, axes[:, 2], atol=1e-9)
        assert (((clip.joints[:, 0] - clip.wrist) * clip.palm_direction).sum(-1) > 40).all()
        assert (left_hands(clip.joints) == (hand == "left")).all()


def test_hand_size_alone_tells_people_apart_as_poorly_as_on_a_real_tracker():
    def sizes(person, visit):
        clips = SyntheticPerson(0, person).take(["L"], visit=visit).clips
        return [np.log(encode(clip.joints).anatomy.lengths[:, 8]).mean() for clip in clips]

    size = np.array([[sizes(person, visit) for visit in range(3)] for person in range(60)])
    within = np.sqrt(size.var(axis=1, ddof=1).mean())
    assert 1.5 < size.mean(axis=1).std(axis=0).mean() / within < 2.5  # Gemini: 4.2 / 2.1 mm
    assert 0.03 < (size[..., 0] - size[..., 1]).mean() < 0.1  # the devices disagree


def test_a_signature_is_personal_and_never_the_same():
    def path(person, visit):
        tip = SyntheticPerson(0, person).signature(visit=visit).clips[0].joints[:, INDEX_TIP]
        return tip[np.linspace(0, len(tip) - 1, 100).astype(int)] - tip.mean(axis=0)

    first, second = (np.array([path(person, visit) for person in range(12)]) for visit in (0, 1))
    distances = np.linalg.norm(first[:, None] - second, axis=-1).mean(axis=-1)
    assert (distances.argmin(axis=1) == np.arange(12)).mean() > 0.7
    assert distances.min() > 8
