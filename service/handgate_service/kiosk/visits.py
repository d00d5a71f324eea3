"""A visit ties a capture to one kiosk and one page load, under a one-time challenge."""

from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from fastapi import APIRouter, Depends, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from handgate_client.captures import Capture
from handgate_client.errors import ServiceError
from handgate_models.average_hand import canonical_joints
from handgate_models.catalogue import POSES
from handgate_models.decisions import Decision
from handgate_service import throttle
from handgate_service.keys.keyring import hash_secret, new_secret
from handgate_service.kiosk.browser import AllKiosks, Browser, Paired
from handgate_service.kiosk.pairing import renew_cookie
from handgate_service.kiosk.tables import PairingRow, VisitRow, end_visits
from handgate_service.login.applications import all_applications
from handgate_service.storage.tables import now

T = TypeVar("T")

router = APIRouter()


def begin(browser: Browser, session: Session, life: timedelta, **particulars: Any) -> str:
    """Replace the kiosk's visit, and return the new one's challenge."""
    if not session.get(PairingRow, browser.kiosk_id, with_for_update=True):
        raise over()
    end_visits(session, VisitRow.kiosk_id == browser.kiosk_id)
    challenge = new_secret()
    session.add(
        VisitRow(
            kiosk_id=browser.kiosk_id,
            challenge_digest=hash_secret(challenge),
            expires_at=now() + life,
            **particulars,
        )
    )
    return challenge


def current(browser: Browser, session: Session) -> VisitRow:
    digest = hash_secret(browser.challenge)
    own = select(VisitRow).filter_by(kiosk_id=browser.kiosk_id, challenge_digest=digest)
    if row := session.scalar(own.where(VisitRow.expires_at > now()).with_for_update()):
        return row
    raise over()


def capture(browser: Browser) -> Capture | None:
    with browser.service.database.read() as session:
        capture_id = current(browser, session).capture_id
    return browser.captures.get(capture_id) if capture_id else None


def guess(browser: Browser, look_up: Callable[[Session], T | None], action: str, cause: str) -> T:
    """Look up something that was typed. A wrong guess counts against the kiosk as a failure."""
    with browser.service.database.write() as session:
        found = look_up(session)
        decision = Decision("match" if found else "unknown")
        throttle.settle(session, kiosk=browser.kiosk_id, decision=decision)
        if not found:
            browser.service.audit.record(session, action, actor=browser.kiosk_id, outcome="unknown")
    if not found:
        raise ServiceError(404, "not_known", cause)
    return found


def over() -> ServiceError:
    return ServiceError(410, "visit_over", "This has timed out, or was already finished.")


@router.get("/status", dependencies=[Depends(renew_cookie)])
def status(browser: Paired, kiosks: AllKiosks) -> dict[str, Any]:
    kiosk = kiosks.get(browser.kiosk_id)
    with browser.service.database.read() as session:
        return {
            "name": kiosk.name,
            "devices": kiosk.devices,
            "wait_s": throttle.wait_s(session, kiosk=kiosk.id),
            "applications": [
                {key: getattr(row, key) for key in ("client_id", "name", "policy", "home_url")}
                for row in all_applications(session)
            ],
        }


@router.get("/poses")
@cache
def poses() -> dict[str, dict[str, Any]]:
    """The words and the picture of each prompt."""
    return {
        name: {
            "title": pose.title,
            "text": pose.instruction,
            "joints": canonical_joints(name).astype(float).round(1).tolist(),
            "turn": pose.picture_turn,
            "tilt": pose.picture_tilt,
        }
        for name, pose in POSES.items()
    }


@router.get("/captures/{capture_id}/events")
def follow(capture_id: str, browser: Paired) -> Response:
    with browser.service.database.read() as session:
        visit = session.get(VisitRow, browser.kiosk_id)
    if not visit or visit.capture_id != capture_id or visit.expires_at <= now():
        raise over()
    return browser.captures.events(capture_id)


@router.delete("/visit", status_code=204)
def end(browser: Paired, whichever: bool = False) -> None:
    """A page that has just loaded ends `whichever` visit the one before it left behind."""
    own = [] if whichever else [VisitRow.challenge_digest == hash_secret(browser.challenge)]
    with browser.service.database.write() as session:
        end_visits(session, VisitRow.kiosk_id == browser.kiosk_id, *own)
