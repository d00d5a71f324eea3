"""From a take to a decision, and from a decision to what a caller may know of it."""

from sqlalchemy.orm import Session

from handgate_client.schemas import Answer, Rates
from handgate_models.decisions import Decision
from handgate_models.takes import Take
from handgate_service.audit.log import AuditLog
from handgate_service.gallery.gallery import Gallery
from handgate_service.operations.metrics import Metrics
from handgate_service.settings import Settings
from handgate_service.versions.registry import Versions


class Recognizer:
    """Decisions hold opaque ids. Call `mirror.catch_up()` first; checking a key does that."""

    def __init__(
        self,
        settings: Settings,
        gallery: Gallery,
        versions: Versions,
        audit: AuditLog,
        metrics: Metrics,
    ) -> None:
        self._settings = settings
        self._gallery = gallery
        self._versions = versions
        self._audit = audit
        self._metrics = metrics

    def identify(
        self, take: Take, *, fpir: float | None = None, exchange: bool = False
    ) -> Decision:
        self._notice_setups(take)
        return self._gallery.matcher.identify(take, fpir=fpir, exchange=exchange)

    def verify(
        self, person_id: str | None, take: Take, *, fmr: float | None = None, exchange: bool = False
    ) -> Decision:
        self._notice_setups(take)
        fmr = fmr or self._settings.fmr
        return self._gallery.matcher.verify(person_id or "", take, fmr=fmr, exchange=exchange)

    def rates(self) -> Rates:
        matcher = self._gallery.matcher
        return Rates(
            version=self._versions.active,
            outgrown=self._versions.is_outgrown(),
            identify=matcher.expected_rates(),
            verify=matcher.expected_rates(fpir=self._settings.fmr, claimed=True),
        )

    def record(
        self,
        session: Session | None,
        action: str,
        decision: Decision,
        *,
        actor: str | None,
        claimed: str | None = None,
    ) -> None:
        """Audit and count a decision. Neither the take nor a rejected candidate is kept."""
        self._metrics.decisions.labels(action, decision.outcome).inc()
        self._audit.record(
            session,
            action,
            actor=actor,
            person_id=decision.person or claimed,
            outcome=decision.outcome,
            detail=decision.reason,
        )

    def answer(self, decision: Decision, *, with_scores: bool) -> Answer:
        person = self._gallery.name_of(decision.person)
        if decision.outcome == "match" and person is None:  # deleted a moment ago
            return Answer(decision="unknown")
        answer = Answer(
            decision=decision.outcome,
            person=person,
            reason=decision.reason,
            advice=decision.reason and decision.reason.advice,
            next_pose=decision.next_pose,
            credentials=decision.credentials if person else (),
        )
        if with_scores:
            answer.score = decision.score
            answer.threshold = decision.threshold
            answer.candidate = self._gallery.name_of(decision.candidate)
        return answer

    def _notice_setups(self, take: Take) -> None:
        for device, setup in {clip.device: clip.setup for clip in take.clips if clip.setup}.items():
            self._gallery.matcher.notice_setup(device, setup)
