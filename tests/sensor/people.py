"""Synthetic people who answer a kiosk's prompts."""

from handgate_client.captures import ENROLMENT_PLAN
from handgate_models.synthetic import SyntheticPerson
from handgate_models.takes import SIGNATURE
from tests.visits import next_visit

PEOPLE = {name: SyntheticPerson(5, i) for i, name in enumerate(("Ann", "Bob", "Cy", "Di"), 3)}
STRANGER = SyntheticPerson(5, 99)


def perform(person, prompts, visit=None):
    """A take that nobody has shown before, unless `visit` is given."""
    visit = next_visit() if visit is None else visit
    if tuple(prompts) == (SIGNATURE,):
        return person.signature(visit=visit)
    return person.take(prompts, visit=visit)


def enrol_everyone(admin):
    plan = [*ENROLMENT_PLAN["poses"], *ENROLMENT_PLAN["signature"]]
    for name, person in PEOPLE.items():
        takes = [perform(person, prompts, visit) for visit, prompts in enumerate(plan)]
        admin.enroll(name, takes, consent=True)
