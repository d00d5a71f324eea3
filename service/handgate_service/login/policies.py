"""What an application asks of a person, and what that leaves to a stranger or a watcher."""

from sqlalchemy import select

from handgate_client.login import Policy, PolicyReport
from handgate_service.login.tables import ApplicationRow
from handgate_service.service import Service
from handgate_service.settings import Settings
from handgate_service.throttle.schedule import KIOSK_MEMORY_S, PERSON_MEMORY_S, tries_within

_HOUR_S = 3600
_DESCRIPTIONS: dict[Policy, str] = {
    "two_factor": (
        "A badge or PIN says who the person is, and the hand is compared with theirs alone. The "
        "odds are those of a stranger who already has someone's badge or PIN."
    ),
    "hand_alone": (
        "The hand is compared with everyone's. Fit for convenience where a wrong login does little "
        "harm, and not for money, personal records or doors."
    ),
}


def rate(policy: Policy, settings: Settings) -> float:
    """The odds of one stranger's try. Hand alone is ten times as strict as plain /identify."""
    return settings.fmr if policy == "two_factor" else min(settings.fpir, 0.01) / 10


def strictest_fmr(service: Service) -> float:
    """What one person's comparison is held to, by the strictest policy that the site uses."""
    with service.database.read() as session:
        searches = session.scalar(select(ApplicationRow).filter_by(policy="hand_alone").limit(1))
    searched = rate("hand_alone", service.settings) / (len(service.gallery) + 1) if searches else 1
    return min(rate("two_factor", service.settings), searched)


def report(service: Service) -> list[PolicyReport]:
    return [_report(service, policy) for policy in _DESCRIPTIONS]


def _report(service: Service, policy: Policy) -> PolicyReport:
    claimed, odds = policy == "two_factor", rate(policy, service.settings)
    memory_s = PERSON_MEMORY_S if claimed else KIOSK_MEMORY_S
    first = tries_within(_HOUR_S, memory_s)
    later = _HOUR_S // memory_s  # in the long run, one try for each failure that is forgotten
    expected = service.gallery.matcher.expected_rates(fpir=odds, claimed=claimed)
    watcher = max(each.watcher_rate or 0 for each in expected)
    return PolicyReport(
        policy=policy,
        description=_DESCRIPTIONS[policy],
        rate=odds,
        first_hour_tries=first,
        first_hour_odds=1 - (1 - odds) ** first,
        later_hour_tries=later,
        later_hour_odds=1 - (1 - odds) ** later,
        watcher_rate=watcher,
        watcher_first_hour_odds=1 - (1 - watcher) ** first,
        expected=expected,
    )
