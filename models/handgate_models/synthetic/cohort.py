"""People who enrol and come back, and strangers who only turn up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from handgate_models.catalogue import KIOSK_POSES
from handgate_models.synthetic.person import SyntheticPerson
from handgate_models.takes import Hand, Take


class Visit(NamedTuple):
    subject: str
    name: str
    role: str
    take: Take


@dataclass(frozen=True)
class Cohort:
    """Subject n is `SyntheticPerson(seed, n)`. The strangers come last."""

    people: int = 10
    strangers: int = 3
    enrolments: int = 3
    probes: int = 2
    poses: tuple[str, ...] = KIOSK_POSES[:4]
    frames: int = 30
    hand: Hand = "right"
    signatures: bool = False
    seed: int = 0

    @property
    def subjects(self) -> range:
        return range(1, self.people + self.strangers + 1)

    def visits(self, subject: int) -> Iterator[Visit]:
        """One take a visit, named e1, e2… and p1, p2…, and a signature beside each if wanted."""
        person = SyntheticPerson(self.seed, subject)
        plan = [("enroll", n) for n in range(self.enrolments)]
        plan += [("probe", n) for n in range(self.probes)]
        for visit, (role, n) in enumerate(plan):
            if role == "enroll" and subject > self.people:
                continue
            name = f"{role[0]}{n + 1}"
            take = person.take(self.poses, visit=visit, frames=self.frames, hand=self.hand)
            yield Visit(str(subject), name, role, take)
            if self.signatures:
                signature = person.signature(visit=visit, hand=self.hand)
                yield Visit(str(subject), f"{name}-signature", role, signature)
