"""`trueboard-attack`: run a strategy against a live competition."""

import json
import secrets
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from trueboard_attacker import strategies
from trueboard_attacker.accounts import Accounts, submissions_to_make
from trueboard_attacker.errors import AttackError
from trueboard_attacker.http_board import HttpBoard
from trueboard_attacker.progress import progress, say
from trueboard_attacker.start import read_start
from trueboard_client import Client, TrueboardError, command_line

_RETRIES_AT_FIRST = 5  # about 3 s: a wrong address should not keep anyone waiting
_RETRIES = 12  # about a minute, enough for a restart or a rate limit

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command()
def attack(
    slugs: Annotated[list[str], typer.Argument(metavar="SLUG...", help="One, or several to attack in turn.")],
    url: Annotated[str, typer.Option(envvar="TRUEBOARD_URL", help="The server.")] = "http://127.0.0.1:8000",
    strategy: Annotated[
        str, typer.Option(help=f"{', '.join(strategies.NAMES)}, or FILE.py:FUNCTION.")
    ] = "majority",
    submissions: Annotated[
        int | None,
        typer.Option(min=1, help="How many, with the final model. Default: the budget left, or 2,000."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the attack's own randomness.")] = None,
    teams: Annotated[int, typer.Option(min=1, help="Spread the submissions over this many accounts.")] = 1,
    start: Annotated[
        Path | None,
        typer.Option(help="A real model's predictions, as CSV, for strategies that can start from one."),
    ] = None,
    token: Annotated[
        str, typer.Option(envvar="TRUEBOARD_TOKEN", show_default=False, help="Submit as an existing team.")
    ] = "",
    invite_code: Annotated[str | None, typer.Option(help="For a competition that needs one.")] = None,
    name: Annotated[str | None, typer.Option(help="The new team's name. Default: STRATEGY-RANDOM.")] = None,
    pace: Annotated[
        int | None,
        typer.Option(min=1, help="Send at most so many submissions a second, so that people can watch."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Overfit a competition's leaderboard through its public API. Aim it only at a server of your own."""
    run = strategies.load(strategy)
    for slug in slugs:
        with Client(url, "", retries=_RETRIES_AT_FIRST) as client:
            competition = client.competition(slug)
        team_name = name or f"{strategy.rpartition(':')[2][:24]}-{secrets.token_hex(4)}"
        with Client(url, token, retries=_RETRIES) as client:
            count = submissions_to_make(client, competition, teams, submissions)
            accounts = Accounts(client, slug, min(teams, count), team_name, invite_code)
            with progress(count) as advance:
                board = HttpBoard(accounts, competition, count, advance, say, pace)
                if start is not None:
                    board.start, board.doubt = read_start(start, competition, client.sample_submission(slug))
                final = board.finish(run(board, np.random.default_rng(seed)))
        if board.sent < count:
            say(f"The attack had a use for only {board.sent:,} of the {count:,} submissions.")
        result = {
            "submission_id": final.id,
            "score": final.score,
            "improved": final.improved,
            "metric": board.metric,
            "mechanism": board.mechanism,
            "strategy": strategy,
            "submissions": board.sent,
            "teams": accounts.names,
        }
        print(json.dumps(result) if as_json else _in_words(result))


def main() -> None:
    try:
        command_line.run(app, "trueboard-attack")
    except (AttackError, TrueboardError) as error:
        sys.exit(f"Error: {error}")


def _in_words(result: dict[str, Any]) -> str:
    model = f"The final model, submission {result['submission_id']},"
    if result["score"] is None:
        return f"{model} has no score."
    if result["improved"] is False:
        return f"{model} did not beat the Ladder's best {result['metric']}, {result['score']:.5g}."
    return f"{model} has a released {result['metric']} of {result['score']:.5g}."
