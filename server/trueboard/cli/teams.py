"""`teams`: the host's commands for them."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from trueboard.cli import options
from trueboard.cli.output import print_json, print_table, progress, say
from trueboard.cli.saved import host_client
from trueboard.errors import NotFound
from trueboard_client import Client

app = Typer(help="List, import and disqualify teams, and reissue their tokens.", no_args_is_help=True)

Team = Annotated[str, Argument(help="The team's name, or its id in the roster.")]


@app.command("list")
def list_teams(
    slug: options.Slug,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """List the teams."""
    teams = host_client(url, home, admin_token).teams(slug)
    if as_json:
        return print_json({"items": teams})
    rows = (
        [team.name, team.roster_id, team.submissions, "disqualified" * team.disqualified] for team in teams
    )
    return print_table(["team", "roster id", "submissions", ""], rows)


@app.command("import")
def import_roster(
    slug: options.Slug,
    roster: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="A table with the columns name and id.")
    ],
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a team for each row, print the tokens as CSV, and close registration."""
    from trueboard.files.writing import report_csv  # before the tokens exist: they must not be lost

    teams = host_client(url, home, admin_token).import_roster(slug, roster)
    if as_json:
        print_json({"items": teams})
    else:
        rows = ([team.roster_id, team.name, team.token] for team in teams)
        sys.stdout.buffer.write(report_csv(["roster_id", "name", "token"], rows))
    progress(
        f"Teams made: {len(teams):,}. Registration is closed. Keep the tokens: they are not shown again."
    )


@app.command()
def disqualify(
    slug: options.Slug,
    team: Team,
    undo: Annotated[bool, Option("--undo", help="Reinstate it.")] = False,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Take a team off the boards, and refuse its submissions."""
    client = host_client(url, home, admin_token)
    changed = client.disqualify(slug, _team_id(client, slug, team), disqualified=not undo)
    print_json(changed) if as_json else say(f"{changed.name} is {'reinstated' if undo else 'disqualified'}.")


@app.command()
def reissue(
    slug: options.Slug,
    team: Team,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Replace a team's lost token. The old one stops working."""
    client = host_client(url, home, admin_token)
    issued = client.reissue_token(slug, _team_id(client, slug, team))
    print_json(issued) if as_json else print(f"The new token of {issued.name}: {issued.token}")


def _team_id(client: Client, slug: str, wanted: str) -> int:
    teams = client.teams(slug)
    found = [team for team in teams if team.name.casefold() == wanted.strip().casefold()]
    found = found or [team for team in teams if team.roster_id == wanted]
    if not found:
        raise NotFound(f"{slug} has no team {wanted!r}. `trueboard teams list {slug}` shows them.")
    return found[0].id
