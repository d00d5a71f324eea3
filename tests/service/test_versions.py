from dataclasses import replace
from functools import partial

import pytest
from sqlalchemy import select

from handgate_client.schemas import RefitJob
from handgate_models.errors import HandgateError
from handgate_models.matching import load_starter, matcher
from handgate_models.paper import PaperForest
from handgate_models.takes import Take
from handgate_service.storage import leases
from handgate_service.storage.leases import Claim
from handgate_service.versions import refitter, worker
from handgate_service.versions.tables import VersionRow
from tests.running import eventually, running_service
from tests.service.helpers import enroll, files_of, person, probe, refused, scrubbed, signatures_of


@pytest.fixture
def six(tmp_path):
    with running_service(tmp_path / "odd? 100%41 #é", refit_delay_s=0) as site:
        for index in range(6):
            enroll(site.admin, index)
        yield site


def in_use(site):
    return next(version for version in site.admin.models() if version.active)


def score(site):
    return site.admin.identify(person(1).take(visit=9)).score


def test_training_changes_every_replica_and_can_be_rolled_back(six, handgate):
    starter_score = score(six)
    with six.replica() as other:
        assert "Version 1 is now in use" in handgate(six.env, "train").out
        assert (in_use(other).version, in_use(other).people) == (1, 6)
        assert score(six) == score(other)
        assert (
            other.service.gallery.matcher.model.card
            == in_use(six).card
            != six.admin.models()[-1].card
        )

        assert "Version 0" in handgate(six.env, "model", "rollback").out
        assert score(other) == starter_score
        assert other.service.gallery.matcher.model.card == six.admin.models()[-1].card
    six.admin.activate(1)
    six.restart()
    assert in_use(six).version == 1
    with refused(404, "no_such_version"):
        six.admin.activate(2)


def test_rates_are_unverified_until_the_site_has_calibrated_them(site, handgate, fit_here):
    for index in range(10):
        site.admin.enroll(str(index), signatures_of(index), consent=True)

    def rates():
        both = site.admin.rates()
        return [
            next(r for r in each if r.credential == "signature")
            for each in (both.identify, both.verify)
        ]

    assert [(r.verified, r.fpir) for r in rates()] == [(False, 0.01), (False, 0.001)]
    assert "UNVERIFIED" in handgate(site.env, "model", "rates").out
    site.admin.train()
    assert [(r.verified, r.calibration_people) for r in rates()] == [(True, 10)] * 2

    clips = tuple(replace(clip, setup="another device") for clip in signatures_of(1)[0].clips)
    site.admin.identify(Take("right", clips))
    assert not any(r.verified for r in rates())


def test_too_few_people_leave_the_starter_in_use(site, fit_here):
    assert "Nobody is enrolled" in site.admin.train().summary
    enroll(site.admin, 1)
    assert site.admin.train().version is None
    assert [version.version for version in site.admin.models()] == [0]


def test_a_worse_refit_is_kept_but_not_activated(six, fit_here, monkeypatch):
    six.admin.train()
    real = matcher.refit
    monkeypatch.setattr(matcher, "refit", lambda *given: replace(real(*given), better=False))
    job = six.admin.train()
    assert (job.version, job.activated, in_use(six).version) == (2, False, 1)


def test_deletion_destroys_every_version_fitted_on_the_person(six, fit_here):
    six.admin.train()
    six.admin.train()
    with six.service.database.read() as session:
        traces = [model[:32] for model in session.scalars(select(VersionRow.model))]
    assert all(trace in files_of(six) for trace in traces)

    six.admin.delete("person 5")

    with refused(404):
        six.admin.activate(1)
    eventually(lambda: [(v.version, v.people) for v in six.admin.models()] == [(3, 5), (0, 0)])
    assert in_use(six).version == 3
    eventually(lambda: scrubbed(six))
    stored = files_of(six)
    assert not any(trace in stored for trace in traces)


def test_a_failed_refit_says_why_and_erasure_does_not_wait_for_a_good_one(six, tmp_path):
    starter = tmp_path / "starter.zip"
    starter.write_bytes(load_starter().to_bytes())
    six.restart(starter=starter, refit_delay_s=3600)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(refitter.Refitter, "_run_worker", lambda _, order: worker.fit(order))
        six.admin.train()
    starter.unlink()
    six.admin.delete("person 5")
    with pytest.raises(HandgateError, match="starter model"):
        six.admin.train()
    assert [(version.version, version.active) for version in six.admin.models()] == [(0, True)]


def test_enrolments_are_followed_by_one_refit_among_the_replicas(six, fit_here):
    six.restart(auto_refit=True)
    with six.replica() as other:
        eventually(lambda: in_use(other).version)
        assert six.admin.train().version == 2


def test_a_claim_has_one_holder_until_it_is_released_or_lapses(site, monkeypatch):
    first, second = (Claim(site.service.database, "job") for _ in range(2))
    assert (first.hold(), second.hold(), first.hold()) == (True, False, True)
    first.release()
    monkeypatch.setattr(leases, "LEASE_S", 0)
    assert (second.hold(), first.hold()) == (True, True)


def test_a_refit_cut_short_by_a_stop_is_finished_after_the_next_start(six, request):
    job = six.admin.call(RefitJob, "POST", "/refits")

    def state():
        return six.admin.call(RefitJob, "GET", f"/refits/{job.id}").state

    eventually(lambda: state() != "waiting")
    six.stop()
    request.getfixturevalue("fit_here")
    six.start()
    eventually(lambda: state() == "done")
    assert in_use(six).version == 1


def test_the_papers_forest_answers_when_asked_to_and_never_names_the_deleted(
    tmp_path, fit_here, monkeypatch
):
    monkeypatch.setattr(PaperForest, "fit", partial(PaperForest.fit, trees=10))
    with running_service(tmp_path, matcher="paper") as site:
        enroll(site.admin, 0)
        assert site.admin.identify(probe(9)).decision == "unknown"
        for index in range(1, 6):
            enroll(site.admin, index)
        eventually(lambda: in_use(site).people == 6)
        answer = site.admin.identify(probe(2))
        assert answer.candidate == "person 2" and 0.5 < answer.score <= 1
        assert site.admin.identify(Take("right", ())).decision == "retry"
        assert not site.admin.rates().identify[0].verified

        site.admin.delete("person 2")
        assert site.admin.identify(probe(2)).person is None
        eventually(lambda: [version.people for version in site.admin.models()] == [5, 0])
        site.restart(matcher="pairs")
        assert in_use(site).version == 0
