"""A large synthetic gallery: each person has the kiosk's full enrolment, on two devices.

Making 10,000 takes minutes, so their templates are kept in .crowd_cache/ for the next run.
"""

import base64
import hashlib
import shutil
from pathlib import Path

from joblib import Parallel, delayed

from handgate_client.captures import ENROLMENT_PLAN
from handgate_models.decisions import Credential
from handgate_models.matching import Template, template_of
from handgate_models.synthetic import SyntheticPerson
from handgate_models.takes import Take

SEED = 8
CACHE = Path(__file__).parents[1] / ".crowd_cache"


def enrolment(index: int) -> list[Take]:
    person = SyntheticPerson(SEED, index)
    poses = [person.take(p, visit=visit) for visit, p in enumerate(ENROLMENT_PLAN["poses"])]
    return poses + [person.signature(visit=v) for v in range(len(ENROLMENT_PLAN["signature"]))]


def probe(index: int, credential: Credential, visit: int = 0) -> Take:
    """From a later visit than any enrolment take."""
    person, later = SyntheticPerson(SEED, index), 100 + visit
    return person.take(visit=later) if credential == "poses" else person.signature(visit=later)


def templates(people: int) -> list[Template]:
    # Named after the first person's template, so that other features or hands make another file.
    file = CACHE / hashlib.sha256(_line(0)).hexdigest()[:16]
    lines = file.read_bytes().splitlines() if file.exists() else []
    if len(lines) < people:
        print(f"Making {people - len(lines):,} synthetic people, once.", flush=True)
        lines += Parallel(n_jobs=-1)(delayed(_line)(i) for i in range(len(lines), people))
        shutil.rmtree(CACHE, ignore_errors=True)
        CACHE.mkdir()
        file.write_bytes(b"\n".join(lines))
    return [Template.from_bytes(base64.b64decode(line)) for line in lines[:people]]


def _line(index: int) -> bytes:
    return base64.b64encode(template_of(enrolment(index)).to_bytes())
