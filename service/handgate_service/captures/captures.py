"""Starting, following and cancelling captures. Their state is in SQL, so any replica will do."""

import time
from collections.abc import AsyncIterator
from datetime import timedelta

from fastapi.responses import StreamingResponse
from sqlalchemy import delete, select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from handgate_client.captures import (
    ENROLMENT_PLAN,
    Capture,
    CaptureRequest,
    Live,
    LiveReport,
    Order,
    Poll,
    PollAnswer,
    Result,
)
from handgate_client.errors import ServiceError
from handgate_models.takes import SIGNATURE
from handgate_service import throttle
from handgate_service.captures.bus import Bus
from handgate_service.captures.kiosks import Kiosks, describe, found
from handgate_service.captures.tables import CaptureRow, KioskRow, TakeDigestRow
from handgate_service.gallery.gallery import Member
from handgate_service.operations.problems import DATABASE_AWAY
from handgate_service.service import Service
from handgate_service.storage.tables import new_id, now

FIRST_POSES = 2  # asked for before the matcher says whether it needs more
KEPT_FOR = timedelta(minutes=5)
_POLL_S = 3.0
_RECHECK_S = 1.0
_KEEPALIVE_S = 10.0


class Captures:
    def __init__(self, service: Service, kiosks: Kiosks, bus: Bus) -> None:
        self._service = service
        self._database = service.database
        self._kiosks = kiosks
        self._bus = bus

    def start(self, kiosk_id: str, request: CaptureRequest, *, private: bool = False) -> Capture:
        """Cancels the kiosk's open capture. The HTTP routes can't see a `private` one."""
        self._service.mirror.catch_up()
        row = self._draft(request)
        row.kiosk_id, row.private, row.challenge = kiosk_id, private, new_id()
        with self._database.write() as session:
            kiosk = describe(found(session.get(KioskRow, kiosk_id, with_for_update=True)))
            if not kiosk.online:
                detail = "This kiosk's sensor is offline. Start it with `handgate sensor run`."
                raise ServiceError(409, "sensor_offline", detail)
            if not kiosk.devices:
                detail = "No device is streaming at this kiosk. `handgate sensor doctor` says why."
                raise ServiceError(409, "no_device", detail)
            if request.purpose != "enroll":
                throttle.check(session, kiosk=kiosk_id, claimed=row.person_id)
            earlier = select(CaptureRow).filter_by(kiosk_id=kiosk_id, state="open")
            for last in session.scalars(earlier.with_for_update()):
                last.end("cancelled" if last.is_open else "expired")
            session.add(row)
            session.flush()
            capture = self._describe(session, row)
        self._bus.changed(kiosk_id)
        return capture

    def get(self, capture_id: str) -> Capture:
        self._service.mirror.catch_up()
        with self._database.read() as session:
            return self._describe(session, capture_row(session, capture_id))

    def cancel(self, capture_id: str) -> Capture:
        """A capture that has ended stays as it is."""
        with self._database.write() as session:
            row = capture_row(session, capture_id, lock=True)
            if row.is_open:
                row.end("cancelled")
        self._bus.changed(row.kiosk_id)
        return self.get(capture_id)

    def require_visible(self, capture_id: str, kiosk_id: str | None) -> None:
        """To a caller over HTTP at that kiosk. None stands for an admin."""
        with self._database.read() as session:
            row = capture_row(session, capture_id)
        if row.private or kiosk_id not in (None, row.kiosk_id):
            raise no_such_capture()

    async def follow(self, capture_id: str) -> AsyncIterator[Capture | Live]:
        """The capture now and at each change, with live frames between, until it or the replica
        ends. A quiet capture is repeated now and then, to keep connections open."""
        kiosk_id = await run_in_threadpool(self._kiosk_of, capture_id)
        last, look_at, repeat_at, changed = None, 0.0, 0.0, True
        with self._bus.subscribe(f"{kiosk_id}/{capture_id}") as inbox:
            while not self._service.chores.stopping.is_set():
                if changed or time.monotonic() >= look_at:
                    capture = await run_in_threadpool(self.get, capture_id)
                    look_at = time.monotonic() + _RECHECK_S
                    if capture != last or look_at > repeat_at:
                        last, repeat_at = capture, look_at + _KEEPALIVE_S
                        yield capture
                    if capture.state != "open":
                        return
                changed, frame = await inbox.get(_RECHECK_S)
                if frame:
                    yield Live.model_validate_json(frame)

    def events(self, capture_id: str) -> StreamingResponse:
        """`follow` as server-sent events."""

        async def lines() -> AsyncIterator[str]:
            try:
                async for event in self.follow(capture_id):
                    kind = "live" if isinstance(event, Live) else "capture"
                    yield f"event: {kind}\ndata: {event.model_dump_json()}\n\n"
            except (ServiceError, *DATABASE_AWAY):
                return  # too late for a status: the follower gets it when it connects again

        headers = {"X-Accel-Buffering": "no"}
        return StreamingResponse(lines(), media_type="text/event-stream", headers=headers)

    async def poll(self, kiosk_id: str, poll: Poll) -> PollAnswer:
        """Note a daemon's health, and answer when its order changes or after a few seconds."""
        deadline = time.monotonic() + (_POLL_S if poll.wait else 0)
        with self._bus.subscribe(kiosk_id) as inbox:
            answer = await run_in_threadpool(self._order_for, kiosk_id)
            if not (poll.wait and _is_news(answer, poll)):  # an order shouldn't wait for a write
                await run_in_threadpool(self._kiosks.report, kiosk_id, poll.health)
            while not _is_news(answer, poll) and (left_s := deadline - time.monotonic()) > 0:
                if self._service.chores.stopping.is_set():
                    break
                await inbox.get(min(left_s, _RECHECK_S))
                answer = await run_in_threadpool(self._order_for, kiosk_id)
        return answer

    def show(self, kiosk_id: str, report: LiveReport) -> None:
        self._bus.show(kiosk_id, report.capture_id, report.live.model_dump_json().encode())

    def purge(self) -> None:
        with self._database.write() as session:
            session.execute(delete(CaptureRow).where(CaptureRow.expires_at < now() - KEPT_FOR))
            session.execute(delete(TakeDigestRow).where(TakeDigestRow.expires_at < now()))

    def _draft(self, request: CaptureRequest) -> CaptureRow:
        settings, enrols = self._service.settings, request.purpose == "enroll"
        timeout = timedelta(seconds=request.timeout_s or (600 if enrols else 60))
        row = CaptureRow(purpose=request.purpose, expires_at=now() + timeout)
        member = self._service.gallery.find(request.person) if request.person else None
        if not enrols:
            loosest = settings.fmr if request.purpose == "verify" else settings.fpir
            row.rate = min(request.rate, loosest) if request.rate else None
            row.person_id = member.id if member else None
            row.plan = [self._first_prompts(request, member)]
            return row
        if not request.consent:
            raise ServiceError(422, "no_consent", "Enrolment needs `consent` to be true.")
        if member:
            raise ServiceError(409, "name_taken", "Someone of that name is enrolled already.")
        row.name = self._service.vault.seal(str(request.person).encode())
        wanted = dict.fromkeys(request.credentials or ENROLMENT_PLAN)
        row.plan = [
            list(prompts) for credential in wanted for prompts in ENROLMENT_PLAN[credential]
        ]
        return row

    def _first_prompts(self, request: CaptureRequest, member: Member | None) -> list[str]:
        if "signature" in (request.credentials or (member.credentials if member else ())):
            return [SIGNATURE]
        return list(
            self._service.gallery.matcher.prompts(member.id if member else None)[:FIRST_POSES]
        )

    def _kiosk_of(self, capture_id: str) -> str:
        with self._database.read() as session:
            return capture_row(session, capture_id).kiosk_id

    def _order_for(self, kiosk_id: str) -> PollAnswer:
        with self._database.read() as session:
            name = found(session.get(KioskRow, kiosk_id)).name
            row = session.scalar(select(CaptureRow).filter_by(kiosk_id=kiosk_id, state="open"))
        if row is None or not row.is_open or row.challenge is None:
            return PollAnswer(kiosk=name, now=now(), order=None)
        order = Order.model_validate(
            {
                "capture_id": row.id,
                "challenge": row.challenge,
                "purpose": row.purpose,
                "take": row.take,
                "takes": len(row.plan),
                "gathers": row.gathers,
                "prompts": row.plan[row.take],
                "continues": row.shown is not None,
                "repeats": row.submissions > 0,
                "expires_at": row.expires_at,
            }
        )
        return PollAnswer(kiosk=name, now=now(), order=order)

    def _describe(self, session: Session, row: CaptureRow) -> Capture:
        result = Result.model_validate(row.result) if row.result else None
        if result and result.person_id:
            result.person = self._service.gallery.name_of(result.person_id)
            result = result if result.person else Result(decision="unknown")  # deleted since
        return Capture.model_validate(
            {
                "id": row.id,
                "kiosk": found(session.get(KioskRow, row.kiosk_id)).name,
                "purpose": row.purpose,
                "state": "expired" if row.state == "open" and not row.is_open else row.state,
                "expires_at": row.expires_at,
                "take": row.take,
                "takes": len(row.plan),
                "prompts": row.plan[row.take],
                "advice": row.advice,
                "result": result,
            }
        )


def no_such_capture() -> ServiceError:
    return ServiceError(404, "no_such_capture", "There is no such capture, or no longer.")


def capture_row(session: Session, capture_id: str, *, lock: bool = False) -> CaptureRow:
    is_id = capture_id.isascii() and capture_id.isalnum()
    if is_id and (row := session.get(CaptureRow, capture_id, with_for_update=lock or None)):
        return row
    raise no_such_capture()


def _is_news(answer: PollAnswer, poll: Poll) -> bool:
    return (answer.order.challenge if answer.order else None) != poll.challenge
