"""A small application behind hand login: an ordinary OpenID Connect client, plus the controls
that choose who stands at the replayed sensor."""

import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import httpx
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates
from joserfc import jwt
from joserfc.jwk import KeySet

from handgate.demo.cast import MEMBERS, STRANGERS, WATCHER, Actor
from handgate_client import Client
from handgate_client.login import ApplicationSettings, LoginClient, NewApplication, Policy
from handgate_sensor.replay import ReplaySource

_NAMES: dict[Policy, str] = {"two_factor": "Staff rota", "hand_alone": "Coffee machine"}
_COOKIE = "example_login"


def example_application(url: str, admin: Client, source: ReplaySource, kiosk: str) -> FastAPI:
    app, login = FastAPI(openapi_url=None), LoginClient(admin)
    templates = Jinja2Templates(Path(__file__).parent)
    provider = admin.send("GET", "/.well-known/openid-configuration").json()
    redirect_uri = f"{url}/callback"
    registered = {
        policy: login.add_application(
            ApplicationSettings(
                name=name, redirect_uris=[redirect_uri], policy=policy, home_url=url
            )
        )
        for policy, name in _NAMES.items()
    }
    pending: dict[str, tuple[NewApplication, str]] = {}  # by state, with the PKCE verifier

    def page(request: Request, **context: Any) -> Response:
        context |= {
            "service": admin.url,
            "names": _NAMES,
            "actors": (*MEMBERS, *STRANGERS, WATCHER),
        }
        context["enrolled"] = {person.person for person in admin.people()}
        context["badged"] = {factor.person for factor in login.factors() if factor.kind == "badge"}
        return templates.TemplateResponse(request, "example.html", context)

    def step_up(who: str) -> str:
        """Put someone at the sensor. The fragment that this returns pairs the browser."""
        source.present(_actor(who).perform)
        return f"#pair={login.pair(kiosk).code}"

    @app.get("/")
    def choose(request: Request) -> Response:
        return page(request)

    @app.get("/enrol")
    def enrol(who: str) -> Response:
        if any(person.person == who for person in admin.people()):
            return RedirectResponse("/")
        return RedirectResponse(f"{admin.url}/kiosk{step_up(who)}&enrol={login.invite(who).code}")

    @app.get("/login")
    def log_in(who: str, policy: Policy) -> Response:
        state, verifier = secrets.token_urlsafe(16), secrets.token_urlsafe(48)
        pending[state] = registered[policy], verifier
        query = {
            "response_type": "code",
            "client_id": registered[policy].client_id,
            "redirect_uri": redirect_uri,
            "scope": "openid profile",
            "state": state,
            "code_challenge": create_s256_code_challenge(verifier),
            "code_challenge_method": "S256",
        }
        address = f"{provider['authorization_endpoint']}?{urlencode(query)}"
        response = RedirectResponse(address + step_up(who))
        response.set_cookie(_COOKIE, state, httponly=True)
        return response

    @app.get("/callback")
    def callback(request: Request, state: str, code: str | None = None) -> Response:
        if state != request.cookies.get(_COOKIE) or state not in pending:
            return RedirectResponse("/")
        application, verifier = pending.pop(state)
        if code is None:
            return page(request, refused=application.name)
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": verifier,
            "redirect_uri": redirect_uri,
            "client_id": application.client_id,
            "client_secret": application.client_secret,
        }
        with httpx.Client(trust_env=False) as http:
            token = http.post(provider["token_endpoint"], data=form).raise_for_status().json()
            keys = KeySet.import_key_set(http.get(provider["jwks_uri"]).json())
        claims = jwt.decode(token["id_token"], keys, ["RS256"]).claims
        jwt.JWTClaimsRegistry(
            leeway=5,
            iss={"essential": True, "value": provider["issuer"]},
            aud={"essential": True, "value": application.client_id},
        ).validate(claims)
        return page(request, claims=claims, application=application.name)

    return app


def _actor(name: str) -> Actor:
    for actor in (*MEMBERS, *STRANGERS, WATCHER):
        if actor.name == name:
            return actor
    raise HTTPException(404, "The demo has nobody of that name.")
