"""An enrolment ends with a trial login, and an exchange survives a misread hold."""

from dataclasses import replace
from functools import partial

import pytest

from handgate_client.captures import CaptureClient, CaptureRequest
from handgate_client.login import ApplicationSettings, LoginClient
from handgate_models.synthetic import SyntheticPerson
from handgate_sensor.daemon import Daemon
from handgate_sensor.replay import ReplaySource
from tests.running import running_service
from tests.sensor.people import perform

NEWCOMER = SyntheticPerson(5, 30)


@pytest.fixture
def new_site(tmp_path):
    with running_service(tmp_path) as site:
        sensor = site.client(CaptureClient(site.admin).add_kiosk("door").sensor_key)
        with Daemon(source := ReplaySource(speed=None), sensor):
            source.present(partial(perform, NEWCOMER))
            yield site, source


def capture(site, **request):
    return CaptureClient(site.admin).run(CaptureRequest(person="Nia", **request))


def enrol(site, *credentials):
    return capture(site, purpose="enroll", consent=True, credentials=list(credentials))


def hold_trials_to(site, *rates):
    """One for each review, and the last from then on."""
    rates = list(rates)
    site.service.enrolment.login_fmr = lambda: rates.pop(0) if len(rates) > 1 else rates[0]


def test_a_failed_trial_asks_for_another_take(new_site):
    site, _ = new_site
    hold_trials_to(site, *[1e-16] * 3, 0.001)
    assert enrol(site, "poses").result.decision == "enrolled"
    assert site.admin.person("Nia").takes == 4
    assert capture(site, purpose="verify").result.decision == "match"


def test_nobody_is_enrolled_who_cant_log_in_and_the_other_credential_is_offered(new_site):
    site, _ = new_site
    hold_trials_to(site, 1e-16)
    ended = enrol(site, "poses")
    assert (ended.takes, ended.result.decision, ended.result.reason) == (
        5,
        "refused",
        "trial_failed",
    )
    assert "a signature instead" in ended.result.advice
    assert list(site.admin.people()) == []


def test_of_two_credentials_only_the_one_that_works_is_kept(new_site, monkeypatch):
    site, _ = new_site
    review = site.service.enrolment.review

    def failing_poses(*given):
        found = review(*given)
        return replace(found, trials={name: name != "poses" for name in found.trials})

    monkeypatch.setattr(site.service.enrolment, "review", failing_poses)
    result = enrol(site, "poses", "signature").result
    assert (result.decision, result.credentials) == ("enrolled", ["signature"])
    assert "you will log in with a signature" in result.advice


def test_the_api_says_whether_the_person_can_log_in(new_site):
    site, _ = new_site
    takes = [NEWCOMER.take(visit=visit) for visit in range(3)]
    first = site.admin.enroll("Nia", takes[:1], consent=True)
    assert (first.can_log_in, first.trials) == (False, {"poses": None})
    more = site.admin.add_takes("Nia", takes[1:])
    assert (more.can_log_in, more.trials) == (True, {"poses": True})


def test_a_hand_alone_application_makes_the_trial_as_strict_as_its_search(new_site):
    site, _ = new_site
    enrol(site, "poses")
    assert site.service.enrolment.login_fmr() == 0.001
    settings = ApplicationSettings(
        name="Till", redirect_uris=["https://t.test/"], policy="hand_alone"
    )
    LoginClient(site.admin).add_application(settings)
    assert site.service.enrolment.login_fmr() == 0.001 / 2


def test_after_a_misread_hold_the_exchange_goes_on_to_other_poses(new_site):
    site, source = new_site
    enrol(site, "poses")

    def misread(prompts):
        take = perform(NEWCOMER, tuple("Spok" if pose == "L" else pose for pose in prompts))
        clips = (replace(c, pose="L") if c.pose == "Spok" else c for c in take.clips)
        return replace(take, clips=tuple(clips))

    source.present(misread)
    ended = capture(site, purpose="verify", rate=1e-4)
    assert ended.result.decision == "match"
    assert ended.prompts == ["OpenPalm", "L", "OK", "Two", "Three"][: max(len(ended.prompts), 3)]
