"""`versus`."""

from typing import Annotated

from typer import Argument, Typer

from trueboard_client.commands import options
from trueboard_client.commands.output import cell, interval_in_words, print_json, say
from trueboard_client.commands.saved import reader_client, team_client

app = Typer()

Id = Annotated[int, Argument(min=1, help="A submission's id, as `board`, `final` and `submissions` show it.")]


@app.command()
def versus(
    slug: options.Slug,
    a: Id,
    b: Id,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    token: options.Token = None,
    team: options.TeamName = None,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Say whether one submission is better than another, on the same rows."""
    client = (
        team_client(url, home, slug, token, team)
        if team
        else reader_client(url, home, slug, token, admin_token)
    )
    found = client.versus(slug, a, b)
    if as_json:
        return print_json(found)
    which = "live" if found.scored_on == "live" else "held-back"
    groups = f" in {found.groups:,} groups" if found.groups else ""
    scores = f"{a} scores {cell(found.score_a)} and {b} scores {cell(found.score_b)}"
    say(f"On {found.rows:,} {which} rows{groups}, {scores}.")
    if found.p_value is None:
        return say(f"These rows cannot say which is better, since {found.why_no_interval}.")
    say(
        f"The difference is {cell(found.difference)}, with a 95% interval of "
        f"{interval_in_words(found.interval)} (p = {found.p_value:.2g})."
    )
    verdict = (
        f"Submission {found.better} is better." if found.better else "These rows cannot tell them apart."
    )
    return say(verdict + " That assumes that neither was tuned on the live scores." * (which == "live"))
