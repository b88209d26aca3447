"""Commands that show competitions and their boards."""

import sys
from typing import Annotated, Literal

from typer import Option, Typer

from trueboard_client.commands import options
from trueboard_client.commands import standings as standings_tables
from trueboard_client.commands.output import (
    describe,
    print_announcements,
    print_json,
    print_table,
    say,
    status_in_words,
)
from trueboard_client.commands.saved import reader_client

app = Typer()

_Task = Annotated[str | None, Option(help="A task to order it by.")]


@app.command("list")
def list_competitions(
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """List the competitions."""
    found = reader_client(url, home, None, token, admin_token).competitions()
    if as_json:
        return print_json({"items": found})
    if not found:
        return say("There is no competition yet. `trueboard create SLUG` makes one.")
    rows = ([c.slug, c.title, status_in_words(c), c.metric, c.mechanism["kind"], c.remaining] for c in found)
    return print_table(["slug", "title", "status", "metric", "mechanism", "answers left"], rows)


@app.command()
def show(
    slug: options.Slug,
    toml: Annotated[
        bool, Option("--toml", help="For its host: its settings, as a file for `create --from`.")
    ] = False,
    phases: Annotated[bool, Option("--phases", help="The same file, for every phase of its series.")] = False,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a competition's rules, guarantee, announcements and phases."""
    client = reader_client(url, home, slug, token, admin_token)
    if toml or phases:
        sys.stdout.buffer.write(client.competition_file(slug, phases=phases).encode())
    elif as_json:
        print_json(client.competition(slug))
    else:
        describe(client.competition(slug))
        if len(series := client.phases(slug)) > 1:
            say(f"Phases: {', '.join(f'{each.phase or each.title} ({each.slug})' for each in series)}.")


@app.command()
def board(
    slug: options.Slug,
    by: Annotated[Literal["live", "checked"], Option(help="The score to order it by.")] = "live",
    task: _Task = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the live board."""
    client = reader_client(url, home, slug, token, admin_token)
    standings = client.leaderboard(slug, by=by, task=task)
    if as_json:
        return print_json({"items": standings})
    competition = client.competition(slug)
    if standings:
        standings_tables.print_live(standings, competition)
    else:
        say("No score has been released yet.")
    say(f"\n{competition.guarantee.note}")
    return print_announcements(competition)


@app.command()
def final(
    slug: options.Slug,
    task: _Task = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the final board, once the competition has closed."""
    client = reader_client(url, home, slug, token, admin_token)
    standings = client.final(slug, task=task)
    if as_json:
        return print_json({"items": standings})
    return standings_tables.print_final(standings, client.competition(slug))
