from fastapi import FastAPI
from sqlalchemy import delete

from handgate_service.login import applications, factors, lockouts, oidc, policies
from handgate_service.login.signing import RETIRED_FOR
from handgate_service.login.tables import GrantRow, SigningKeyRow
from handgate_service.service import Service
from handgate_service.storage.tables import now


def install(app: FastAPI, service: Service) -> None:
    def drop_expired() -> None:
        with service.database.write() as session:
            session.execute(delete(GrantRow).where(GrantRow.expires_at < now()))
            retired = SigningKeyRow.retired_at < now() - RETIRED_FOR
            session.execute(delete(SigningKeyRow).where(retired))

    for module in (oidc, applications, factors, lockouts):
        app.include_router(module.router)
    service.enrolment.login_fmr = lambda: policies.strictest_fmr(service)
    service.chores.every(60, drop_expired)
