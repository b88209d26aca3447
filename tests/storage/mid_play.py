"""What made mid_play.sql and mid_play.json. They stand for users' data, so never make them again.

It was run as `python -m tests.storage.mid_play URL HOME` against a server of commit 577eb2b whose sampler was
`steady_noise`. It plays half of a competition under each mechanism, saves the database, and records the rest.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from trueboard_client import ApiError, Client

ADMIN_TOKEN = "the-admin-token-of-the-saved-database"
COMPETITIONS = {
    "exact": {"mechanism": {"kind": "exact"}, "metric": "accuracy", "team_quota": 7},
    "split": {"mechanism": {"kind": "split"}},
    "gaussian": {"mechanism": {"kind": "gaussian", "sigma": 0.05}},
    "ladder": {"mechanism": {"kind": "ladder"}},
    "stepped": {"mechanism": {"kind": "ladder", "step": 0.02, "scope": "global"}},
    "rounds": {"mechanism": {"kind": "rounds", "rounds": 3}, "metric": "f1"},
    "scheduled": {"release_times": ["2998-01-01T00:00Z", "2999-01-01T00:00Z"], "rank_by": "best"},
}
_LABELS = np.random.default_rng(0).integers(2, size=120)


def steady_noise(scale, count):
    return np.full(count, round(scale / 2))


def _submit(client, slug, turn, **options):
    guesses = _LABELS ^ (np.random.default_rng(turn).random(120) < 0.45 - 0.025 * turn)
    try:
        receipt = client.submit(slug, guesses, order="pool", idempotency_key=f"key {turn}", **options)
    except ApiError as refusal:
        return refusal.code
    return receipt.model_dump(mode="json", include={"id", "score", "interval", "improved", "remaining"})


def _release(admin, slug):
    try:
        return admin.release(slug).model_dump(include={"round", "entries", "width"})
    except ApiError as refusal:
        return refusal.code


def play_on(client_for, tokens):
    """All that the second half shows."""
    admin, shown = client_for(ADMIN_TOKEN), {}
    for slug, own in tokens.items():
        teams = list(map(client_for, own))
        seen = shown[slug] = [str(admin.competition(slug).next_release), _release(admin, slug)]
        for turn in (0, 3, *range(7, 16), 2):  # repeats, new ones until the budget is spent, and a repeat
            seen.append(_submit(teams[turn % 2], slug, turn))
        seen.append(_release(admin, slug))
        seen.append([each.model_dump(mode="json") for each in admin.leaderboard(slug)])
        admin.close_competition(slug)
        seen.append([each.model_dump(mode="json") for each in admin.final(slug)])
        seen.append([each.model_dump(mode="json") for each in admin.results(slug).items])
    return shown


def _first_half(url, home):
    admin, tokens, solution = Client(url, ADMIN_TOKEN), {}, home / "solution.csv"
    solution.write_text("id,label\n" + "".join(f"{row},{label}\n" for row, label in enumerate(_LABELS)))
    for slug, settings in COMPETITIONS.items():
        admin.create_competition(slug, solution, max_submissions=14, **settings)
        tokens[slug] = [Client(url, "").join(slug, name).token for name in ("one", "two")]
        for turn in range(7):
            _submit(Client(url, tokens[slug][turn % 2]), slug, turn, blind=turn == 5)
            if turn == 3:
                _release(admin, slug)
    return tokens


if __name__ == "__main__":
    url, home = sys.argv[1], Path(sys.argv[2])
    tokens = _first_half(url, home)
    with closing(sqlite3.connect(home / "trueboard.db")) as connection:
        Path(__file__).with_suffix(".sql").write_text("\n".join(connection.iterdump()) + "\n")
    facts = {"tokens": tokens, "shown": play_on(lambda token: Client(url, token), tokens)}
    Path(__file__).with_suffix(".json").write_text(json.dumps(facts) + "\n")
