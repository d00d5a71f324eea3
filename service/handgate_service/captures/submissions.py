"""What happens when a daemon answers a capture's challenge."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy.orm import Session

from handgate_client.captures import STALE_TAKE_S, Result, Submission
from handgate_client.errors import ServiceError
from handgate_models.decisions import Decision, Reason
from handgate_models.takes import Take
from handgate_service import throttle
from handgate_service.captures import trials
from handgate_service.captures.bus import Bus
from handgate_service.captures.captures import capture_row, no_such_capture
from handgate_service.captures.copies import Copies
from handgate_service.captures.tables import CaptureRow
from handgate_service.service import Service
from handgate_service.storage.tables import new_id, now

SPARE_TAKES = 6  # that an enrolment may repeat before it is refused
_COPIED = {"reason": "copied_take", "advice": "That was a recording. Show a real hand."}


class Submissions:
    """Takes live in memory for as long as one call lasts."""

    def __init__(self, service: Service, bus: Bus) -> None:
        self._service = service
        self._bus = bus
        self._copies = Copies(service)

    def submit(self, kiosk_id: str, submission: Submission, *, actor: str) -> None:
        with self._service.database.read() as session:
            row = capture_row(session, submission.capture_id)
        if row.kiosk_id != kiosk_id:
            raise no_such_capture()
        _require_challenge(row, submission.challenge)
        takes = [take.to_take() for take in submission.takes]
        if not takes:
            with self._answering(row) as (_, locked):
                _finish(locked, _retry(Reason.NO_HAND))
            return
        self._require_as_prompted(row, takes)
        if row.purpose == "enroll":
            self._enrol(row, takes, actor)
        elif abs(now() - submission.ended_at) > timedelta(seconds=STALE_TAKE_S):
            raise ServiceError(409, "stale_take", "The take is too old: its owner may have left.")
        else:
            self._recognise(row, takes[0], actor)

    def _require_as_prompted(self, row: CaptureRow, takes: list[Take]) -> None:
        plan = row.plan if row.gathers else [row.plan[row.take]]
        shown = [{clip.pose for clip in take.clips} for take in takes]
        if shown != [set(prompts) for prompts in plan]:
            raise ServiceError(422, "not_as_prompted", f"The takes must show {plan}.")
        earlier = (clip for clip in takes[0].clips if clip.pose != plan[0][-1])
        if row.shown not in (None, self._copies.digest(earlier)):
            raise ServiceError(422, "not_as_prompted", "The earlier poses must stay as they were.")

    @contextmanager
    def _answering(self, row: CaptureRow) -> Iterator[tuple[Session, CaptureRow]]:
        """The one transaction that uses up the challenge."""
        with self._service.database.write() as session:
            locked = capture_row(session, row.id, lock=True)
            _require_challenge(locked, row.challenge)
            locked.challenge, locked.advice = new_id(), None
            locked.submissions += 1
            yield session, locked
        self._bus.changed(row.kiosk_id)

    def _recognise(self, row: CaptureRow, take: Take, actor: str) -> None:
        recognizer, copies = self._service.recognizer, self._copies
        if row.purpose == "verify":
            decision = recognizer.verify(row.person_id, take, fmr=row.rate, exchange=True)
        else:
            decision = recognizer.identify(take, fpir=row.rate, exchange=True)
        samples = copies.samples(take)
        with self._service.database.read() as session:
            copied = bool(decision.person and copies.is_enrolled(session, take, decision.person))

        with self._answering(row) as (session, locked):
            if copied := copied or copies.seen_before(session, samples, _owner(row)):
                decision = Decision("unknown")
            copies.remember(session, samples, _owner(row))
            try:
                locked.charged = throttle.settle(
                    session,
                    kiosk=row.kiosk_id,
                    claimed=row.person_id,
                    decision=decision,
                    charged=row.charged,
                )
            except throttle.Throttled as error:
                _finish(locked, Result(decision="retry", reason=error.code, advice=str(error)))
                return
            # An exchange is logged as it opens too, or walking away would leave no trace.
            if not (decision.next_pose and row.shown):
                claimed = row.person_id
                recognizer.record(session, row.purpose, decision, actor=actor, claimed=claimed)
            if decision.next_pose and decision.reason:
                locked.plan = [[*row.plan[0], decision.next_pose]]
                locked.shown, locked.advice = copies.digest(take.clips), decision.reason.advice
                return
            if copied:
                self._service.audit.record(session, "capture.copied_take", actor=actor)
            _finish(locked, Result(decision="unknown", **_COPIED) if copied else _result(decision))

    def _enrol(self, row: CaptureRow, takes: list[Take], actor: str) -> None:
        samples = self._copies.samples(takes[row.take if row.gathers else 0])
        review = self._service.enrolment.review(takes)
        with self._answering(row) as (session, locked):
            if self._copies.seen_before(session, samples, _owner(row)):
                _finish(locked, Result(decision="refused", **_COPIED))
                return
            self._copies.remember(session, samples, _owner(row))
            if review.refusal and review.take_index is not None:
                locked.take = review.take_index if row.gathers else row.take
                _repeat(locked, review.refusal)
                return
            if not row.gathers:
                locked.take += 1
                locked.gathers = locked.take == len(row.plan) - 1
                return
            failed = [] if review.refusal else trials.failed(review)
            if failed and (prompts := trials.another_take(row.plan, review)):
                locked.plan, locked.take = [*row.plan, prompts], len(row.plan)
                locked.advice = Reason.TRIAL_FAILED.advice
                return
            planned = zip(map(trials.credential_of, row.plan), takes, strict=True)
            takes = [take for credential, take in planned if credential not in failed]
            if not takes:
                advice = trials.way_on(review)
                _finish(
                    locked, Result(decision="refused", reason=Reason.TRIAL_FAILED, advice=advice)
                )
                return
            locked.challenge = None

        result = self._store(row, takes, actor)
        if failed and result.decision == "enrolled":
            result.reason, result.advice = Reason.TRIAL_FAILED, trials.way_on(review)
        with self._service.database.write() as session:
            # Even if it was cancelled just now: the person is enrolled, and must be told so.
            _finish(capture_row(session, row.id, lock=True), result)
        self._bus.changed(row.kiosk_id)

    def _store(self, row: CaptureRow, takes: list[Take], actor: str) -> Result:
        name = self._service.vault.open(row.name or b"").decode()
        try:
            person = self._service.enrolment.enroll(name, takes, actor=actor)
        except ServiceError as error:
            reason = error.problem.reason or error.code
            return Result(decision="refused", reason=reason, advice=str(error))
        advice = " ".join(person.advice) or None
        return Result(
            decision="enrolled", person_id=person.id, credentials=person.credentials, advice=advice
        )


def _require_challenge(row: CaptureRow, challenge: str | None) -> None:
    if not row.is_open or row.challenge != challenge:
        raise ServiceError(409, "challenge_used", "The challenge is used up, or the capture over.")


def _owner(row: CaptureRow) -> str:
    return f"{row.id}/{row.take}"


def _repeat(row: CaptureRow, fault: Reason) -> None:
    row.advice = fault.advice
    if row.submissions >= len(row.plan) + SPARE_TAKES:
        _finish(row, Result(decision="refused", reason=fault, advice=fault.advice))


def _retry(reason: Reason) -> Result:
    return Result(decision="retry", reason=reason, advice=reason.advice)


def _result(decision: Decision) -> Result:
    if decision.reason:
        return _retry(decision.reason)
    credentials = list(decision.credentials) if decision.person else []
    return Result(decision=decision.outcome, person_id=decision.person, credentials=credentials)


def _finish(row: CaptureRow, result: Result) -> None:
    row.result = result.model_dump(mode="json")
    row.end("done")
