"""What an enrolment at a kiosk does when a trial login fails."""

from collections.abc import Sequence

from handgate_client.captures import ENROLMENT_PLAN
from handgate_models.decisions import Credential, Review
from handgate_models.takes import SIGNATURE

EXTRA_TAKES = 2  # of each credential

_WAYS: dict[Credential, str] = {"poses": "poses", "signature": "a signature"}


def credential_of(prompts: Sequence[str]) -> Credential:
    return "signature" if SIGNATURE in prompts else "poses"


def failed(review: Review) -> list[Credential]:
    return [credential for credential, passed in review.trials.items() if not passed]


def another_take(plan: list[list[str]], review: Review) -> list[str] | None:
    """The prompts of one more take, while that may still help."""
    for credential in failed(review):
        made = sum(credential_of(prompts) == credential for prompts in plan)
        if made < len(ENROLMENT_PLAN[credential]) + EXTRA_TAKES:
            return list(ENROLMENT_PLAN[credential][0])
    return None


def way_on(review: Review) -> str:
    """What to tell someone whose further takes failed too."""
    lost = " or ".join(_WAYS[credential] for credential in failed(review))
    kept = [_WAYS[credential] for credential, passed in review.trials.items() if passed]
    untried = [way for credential, way in _WAYS.items() if credential not in review.trials]
    if kept:
        return f"We couldn't recognise you by {lost}, so you will log in with {kept[0]}."
    way = f"{untried[0]} instead" if untried else "again"
    return f"We couldn't recognise you by {lost}. Try {way}."
