"""Commands that show competitions and their boards."""

from typing import Annotated, Literal

from typer import Option, Typer

from trueboard_client.commands import options
from trueboard_client.commands import standings as standings_tables
from trueboard_client.commands.output import announce_corrections, describe, print_json, print_table, say
from trueboard_client.commands.saved import reader_client

app = Typer()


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
    rows = ([c.slug, c.title, c.status, c.metric, c.mechanism["kind"], c.remaining] for c in found)
    return print_table(["slug", "title", "status", "metric", "mechanism", "answers left"], rows)


@app.command()
def show(
    slug: options.Slug,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a competition's rules and guarantee."""
    competition = reader_client(url, home, slug, token, admin_token).competition(slug)
    print_json(competition) if as_json else describe(competition)


@app.command()
def board(
    slug: options.Slug,
    by: Annotated[Literal["live", "checked"], Option(help="The score to order it by.")] = "live",
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the live board."""
    client = reader_client(url, home, slug, token, admin_token)
    standings = client.leaderboard(slug, by=by)
    if as_json:
        return print_json({"items": standings})
    competition = client.competition(slug)
    if standings:
        standings_tables.print_live(standings, competition)
    else:
        say("No score has been released yet.")
    say(f"\n{competition.guarantee.note}")
    return announce_corrections(competition)


@app.command()
def final(
    slug: options.Slug,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the final board, once the competition has closed."""
    client = reader_client(url, home, slug, token, admin_token)
    standings = client.final(slug)
    if as_json:
        return print_json({"items": standings})
    return standings_tables.print_final(standings, client.competition(slug))
