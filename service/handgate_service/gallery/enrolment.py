"""Enrolling a person and adding takes, each in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from handgate_client.errors import ServiceError
from handgate_client.schemas import MAX_TAKES, Enrolled
from handgate_models.decisions import Reason, Review
from handgate_models.matching import Template, template_of
from handgate_models.takes import Take
from handgate_service.audit.log import AuditLog
from handgate_service.gallery.gallery import Gallery, Member
from handgate_service.gallery.records import Record
from handgate_service.storage.database import Database, next_revision
from handgate_service.storage.mirror import Mirror
from handgate_service.storage.vault import Vault


@dataclass(frozen=True)
class _Approval:
    member: Member | None
    template: Template
    review: Review


class Enrolment:
    """The caller vouches for consent. A refusal is a `ServiceError` and changes nothing."""

    def __init__(
        self,
        database: Database,
        vault: Vault,
        mirror: Mirror,
        gallery: Gallery,
        audit: AuditLog,
        fmr: float,
    ) -> None:
        # Each gets the transaction, the person's id and the new takes.
        self.listeners: list[Callable[[Session, str, Sequence[Take]], None]] = []
        self.login_fmr: Callable[[], float] = lambda: fmr  # what a trial login is held to
        self._database = database
        self._vault = vault
        self._mirror = mirror
        self._gallery = gallery
        self._audit = audit

    def review(self, takes: Sequence[Take], person_id: str | None = None) -> Review:
        return self._gallery.matcher.review(takes, person_id, login_fmr=self.login_fmr())

    def enroll(
        self, name: str, takes: Sequence[Take], *, actor: str | None, allow_duplicate: bool = False
    ) -> Enrolled:
        def approve() -> _Approval:
            if self._gallery.find(name):
                raise ServiceError(
                    409,
                    "name_taken",
                    "Someone of that name is enrolled already. Add takes to them, delete them "
                    "first, or choose another name.",
                )
            return self._approve(None, takes, allow_duplicate, actor)

        return self._store("person.enroll", name, takes, approve, actor)

    def add_takes(
        self, name: str, takes: Sequence[Take], *, actor: str | None, allow_duplicate: bool = False
    ) -> Enrolled:
        def approve() -> _Approval:
            return self._approve(self._gallery.require(name), takes, allow_duplicate, actor)

        return self._store("person.add_takes", name, takes, approve, actor)

    def _approve(
        self, member: Member | None, takes: Sequence[Take], allow_duplicate: bool, actor: str | None
    ) -> _Approval:
        earlier: list[Take] = []
        if member:
            with self._database.read() as session:
                earlier = self._gallery.record(session, member.id).takes(session)
        if len(earlier) + len(takes) > MAX_TAKES:
            raise ServiceError(
                422, "too_many_takes", f"A person may have {MAX_TAKES} takes at most."
            )
        review = self.review(takes, member.id if member else None)
        if review.refusal and not (allow_duplicate and review.refusal is Reason.ALREADY_ENROLLED):
            self._audit.record(
                None, "person.refuse", actor=actor, person_id=review.same_as, detail=review.refusal
            )
            raise ServiceError(
                409 if review.refusal is Reason.ALREADY_ENROLLED else 422,
                "takes_refused",
                review.refusal.advice,
                reason=review.refusal,
                take_index=review.take_index,
                same_as=self._gallery.name_of(review.same_as),
            )
        return _Approval(member, template_of([*earlier, *takes]), review)

    def _store(
        self,
        action: str,
        name: str,
        takes: Sequence[Take],
        approve: Callable[[], _Approval],
        actor: str | None,
    ) -> Enrolled:
        self._mirror.catch_up()
        seen = self._mirror.revision
        approval = approve()
        with self._database.write() as session:
            revision = next_revision(session)
            if revision != seen + 1:  # meanwhile someone may have taken the name, or this hand
                self._mirror.catch_up()
                approval = approve()
            if approval.member:
                record = self._gallery.record(session, approval.member.id)
                record.row.revision = revision
            else:
                record = Record.create(session, self._vault, name, revision)
            record.append(session, takes)
            record.cache(session, approval.template)
            for listen in self.listeners:
                listen(session, record.row.id, takes)
            same_as = approval.review.same_as
            self._audit.record(
                session,
                action,
                actor=actor,
                person_id=record.row.id,
                detail=same_as and f"allowed as a duplicate of {same_as}",
            )
        self._mirror.catch_up()
        person = Member.of(record, approval.template).describe(record.row)
        review = approval.review
        return Enrolled(**dict(person), trials=review.trials, advice=list(review.advice))
