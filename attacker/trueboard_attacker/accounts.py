"""The teams that an attack submits from, and how much they may submit."""

from datetime import UTC, datetime

from trueboard_attacker.errors import AttackError
from trueboard_client import Client
from trueboard_client.models import Competition

_WITH_NO_BUDGET = 2000


class Accounts:
    """The client's own team comes first, if it has one. The others all join before the first submission."""

    def __init__(self, client: Client, slug: str, count: int, name: str, invite_code: str | None) -> None:
        self.count = count
        self.names: list[str] = []
        self._client = client
        self._slug = slug
        self._name = name
        self._invite_code = invite_code
        self._tokens: list[str] = []
        if client.token:
            self.names.append(client.team(slug).name)
            self._tokens.append(client.token)

    def client(self, account: int) -> Client:
        """The one client, now speaking for this account."""
        while len(self._tokens) < self.count:
            self._client.token = None
            name = self._name if self.count == 1 else f"{self._name}-{len(self._tokens) + 1}"
            team = self._client.join(self._slug, name, invite_code=self._invite_code)
            self.names.append(team.name)
            self._tokens.append(team.token)
        self._client.token = self._tokens[account]
        return self._client


def submissions_to_make(client: Client, competition: Competition, teams: int, wanted: int | None) -> int:
    """How many submissions the attack makes, refusing a number that the server would cut short."""
    if competition.closed_at is not None:
        raise AttackError(f"{competition.slug} is closed.")
    mechanism = competition.mechanism
    if mechanism["kind"] == "rounds" and competition.released_rounds == mechanism["rounds"]:
        raise AttackError(f"{competition.slug} has made its last release, so no entry would get a score.")
    limits = _limits(client, competition, teams)
    if wanted is None:
        default = _WITH_NO_BUDGET if competition.remaining is None else competition.remaining
        wanted = max(1, min([default, *limits.values()]))
    for name, limit in limits.items():
        if wanted > limit:
            advice = "Ask for fewer with --submissions." if limit else "Nothing can be submitted."
            raise AttackError(f"The {name} leaves room for {limit:,} submissions, not {wanted:,}. {advice}")
    return wanted


def _limits(client: Client, competition: Competition, teams: int) -> dict[str, int]:
    limits = {} if competition.remaining is None else {"budget": competition.remaining}
    has_quota = competition.team_quota is not None or competition.daily_quota is not None
    earlier = client.submissions(competition.slug) if client.token and has_quota else []
    today = datetime.now(UTC).date()
    # Accounts take turns, so the one that has submitted before runs out first.
    if competition.team_quota is not None:
        limits["team quota"] = teams * max(0, competition.team_quota - len(earlier))
    if competition.daily_quota is not None:
        used = sum(each.created_at.astimezone(UTC).date() == today for each in earlier)
        limits["daily quota"] = teams * max(0, competition.daily_quota - used)
    return limits
