"""One replica's parts, put together."""

import logging

from handgate_service.audit.log import AuditLog
from handgate_service.chores import Chores
from handgate_service.gallery.enrolment import Enrolment
from handgate_service.gallery.erasure import Eraser
from handgate_service.gallery.gallery import Gallery
from handgate_service.keys.keyring import Keyring
from handgate_service.operations.metrics import Metrics
from handgate_service.operations.problems import DATABASE_AWAY
from handgate_service.operations.rate import RateLimit
from handgate_service.recognition.recognizer import Recognizer
from handgate_service.settings import Settings
from handgate_service.storage.database import Database
from handgate_service.storage.leases import presence
from handgate_service.storage.mirror import Mirror
from handgate_service.storage.scrubbing import scrub
from handgate_service.storage.vault import open_vault
from handgate_service.versions.refitter import Refitter
from handgate_service.versions.registry import Versions

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = database = Database.of(settings)
        database.migrate()
        self.vault = vault = open_vault(settings, database)
        self.mirror = mirror = Mirror(database)
        self.audit = audit = AuditLog(database)
        self.metrics = Metrics()
        self.chores = Chores()
        self.rate_limit = RateLimit(database, settings.rate_limit)
        self.keys = Keyring(audit)
        self.versions = Versions(settings, database, vault, audit)
        self.gallery = Gallery(vault, self.versions.matcher)
        self.enrolment = Enrolment(database, vault, mirror, self.gallery, audit, settings.fmr)
        self.eraser = Eraser(database, mirror, audit)
        self.recognizer = Recognizer(settings, self.gallery, self.versions, audit, self.metrics)
        self.refitter = Refitter(
            settings, database, vault, self.versions, self.metrics, self.chores.stopping
        )
        self._presence = presence(database)

        self._presence.hold()
        with database.write() as session:
            self.keys.make_first(session, settings)
        self.gallery.cache_templates(database)
        mirror.followers += [self.keys.follow, self.versions.follow, self.gallery.follow]
        mirror.catch_up()

        self.metrics.people.set_function(lambda: len(self.gallery))
        self.metrics.revision.set_function(lambda: mirror.revision)
        self.metrics.model_version.set_function(lambda: self.versions.active)
        self.chores.every(1, mirror.catch_up)  # so that an idle replica forgets the deleted too
        self.chores.every(1, audit.flush)
        self.chores.every(1, self.rate_limit.share)
        self.chores.every(0.5, self.refitter.attend)
        self.chores.every(5, self._presence.hold)
        self.chores.every(5, lambda: scrub(database))
        self.chores.every(60, self.apply_retention)

    def apply_retention(self) -> None:
        self.audit.drop_older_than(self.settings.audit_days)
        if self.settings.retention_days:
            self.eraser.expire(self.settings.retention_days)

    def close(self) -> None:
        self.chores.stop()
        try:
            self.audit.flush()
            self._presence.release()
        except DATABASE_AWAY:
            logger.exception("the last decisions could not be written to the audit log")
        self.mirror.close()
        self.database.close()
