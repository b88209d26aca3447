"""`teams`: the host's commands for them."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from trueboard.cli import asking, options
from trueboard.cli.connecting import HostCommands
from trueboard.errors import Invalid, NotFound, Unavailable
from trueboard_client import Client, models
from trueboard_client.commands.output import harmless, print_json, print_table, progress, say

app = HostCommands(help="Import a roster, and manage teams, people and their tokens.", no_args_is_help=True)

Team = Annotated[str, Argument(help="The team's name, or a member's name or id in the roster.")]


@app.command("list")
def list_teams(client: Client, slug: options.Slug, as_json: options.AsJson = False) -> None:
    """List the teams."""
    teams = client.teams(slug)
    if as_json:
        return print_json({"items": teams})
    rows = (
        [
            team.name,
            "; ".join(each.name for each in team.members),
            "; ".join(each.roster_id for each in team.members if each.roster_id) or None,
            team.submissions,
            team.extension and f"{team.extension:%Y-%m-%d %H:%M}",
            "disqualified" * team.disqualified,
        ]
        for team in teams
    )
    return print_table(["team", "members", "roster id", "submissions", "extension (UTC)", ""], rows)


@app.command("import")
def import_roster(
    client: Client,
    slug: options.Slug,
    roster: Annotated[
        Path,
        Argument(exists=True, dir_okay=False, help="An export from Canvas, Moodle, Gradescope or a form."),
    ],
    name_column: Annotated[str | None, Option(help="One heading, or two with a comma between.")] = None,
    id_column: Annotated[str | None, Option(help="For the grades. none keeps no ids.")] = None,
    team_column: Annotated[str | None, Option(help="none makes teams of one.")] = None,
    email_column: Annotated[str | None, Option(help="none keeps no addresses.")] = None,
    regroup: Annotated[
        bool, Option("--regroup", help="Move people to this file's teams. It lists the moves first.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    yes: asking.Yes = False,
    send: Annotated[
        bool, Option("--send", help="Mail a link to each person who has not been sent one.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Give a token to each person who has none yet, print those as CSV, and close registration."""
    print_tokens = _printer(as_json)
    columns: dict[str, Any] = {"name_column": name_column, "id_column": id_column, "team_column": team_column}
    load = partial(client.import_roster, slug, roster, **columns, email_column=email_column, regroup=regroup)
    if regroup or dry_run:
        preview = load(dry_run=True)
        for line in [*preview.notes * dry_run, *map(_in_words, preview.moves)]:
            progress(line)
        if dry_run:
            moving = f"People who would move: {len(preview.moves):,}. " * regroup
            return progress(f"{moving}Nothing was changed.")
        if preview.moves and not yes:
            asking.require_consent(f"Move these {len(preview.moves):,}?", "Nothing was changed.")
    made = load(dry_run=False)
    print_tokens(made)
    for note in made.notes:
        progress(note)
    progress(
        f"People added: {len(made):,}. Teams: {len({each.id for each in made}):,}. "
        f"{f'People moved: {len(made.moves):,}. ' * regroup}Registration is closed. "
        "Keep the tokens: they are not shown again."
    )
    return _mail_links(client, slug) if send else None


def _in_words(move: models.Move) -> str:
    left = f" Submissions that stay with {move.old_team}: {move.submissions_left:,}." * bool(
        move.submissions_left
    )
    return f"{move.member} moves from {move.old_team} to {move.new_team}.{left}"


@app.command("send")
def send_links(client: Client, slug: options.Slug) -> None:
    """Mail a link that signs them in to each person who has not been sent one."""
    _mail_links(client, slug)


def _mail_links(client: Client, slug: str) -> None:
    mailing = client.mail_links(slug)
    progress(f"Links mailed: {mailing.sent:,}.")
    if mailing.without_address:
        progress(f"These have no address, so give them their token: {'; '.join(mailing.without_address)}.")
    failures = [
        f"The mail server refused {', '.join(mailing.refused)}." * bool(mailing.refused),
        f"The mail server failed with {mailing.unsent:,} still to send." * bool(mailing.unsent),
    ]
    if any(failures):
        raise Unavailable(
            f"{' '.join(filter(None, failures))} Nobody is lost: `trueboard teams send {slug}` sends the rest."
        )


def _printer(as_json: bool) -> Callable[[Sequence[models.TeamToken]], None]:
    from trueboard.files.writing import tokens_csv  # before the tokens exist: they must not be lost

    def print_tokens(made: Sequence[models.TeamToken]) -> None:
        if as_json:
            print_json({"items": list(made)})
        else:
            sys.stdout.buffer.write(tokens_csv(made))
        sys.stdout.flush()

    return print_tokens


@app.command()
def rename(
    client: Client,
    slug: options.Slug,
    team: Team,
    name: Annotated[str, Argument(help="Its new name.")],
    as_json: options.AsJson = False,
) -> None:
    """Give a team another name."""
    changed = client.rename_team(slug, find_team(client, slug, team)[0].id, name)
    print_json(changed) if as_json else say(f"The team is called {changed.name} now.")


@app.command()
def move(
    client: Client,
    slug: options.Slug,
    person: Annotated[str, Argument(help="Their name, or their id in the roster.")],
    team: Annotated[str, Argument(help="A team's name.")],
    new: Annotated[bool, Option("--new", help="Make that team, if there is none.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Move a person to another team. Their token goes with them, and what they sent stays."""
    _, moved = _person(client.teams(slug), slug, person)
    joined = client.move_member(slug, moved.id, team, new=new)
    others = "; ".join(each.name for each in joined.members if each.id != moved.id) or "nobody else"
    print_json(joined) if as_json else say(f"{moved.name} is in {joined.name} now, with {others}.")


@app.command()
def remove(
    client: Client,
    slug: options.Slug,
    person: Annotated[str, Argument(help="Their name, or their id in the roster.")],
    yes: asking.Yes = False,
) -> None:
    """Take a person out of this competition. What they sent stays with their team."""
    team, found = _person(client.teams(slug), slug, person)
    if not yes:
        asking.require_consent(
            harmless(f"Remove {found.name}, who then gets no grade?"), "Nobody was removed."
        )
    client.remove_member(slug, found.id)
    say(f"{found.name} is no longer in {team.name}, or in {slug}.")


@app.command()
def disqualify(
    client: Client,
    slug: options.Slug,
    team: Team,
    undo: Annotated[bool, Option("--undo", help="Reinstate it.")] = False,
    yes: asking.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Take a team off the boards, and refuse its submissions."""
    found, person = find_team(client, slug, team)
    if person and not (undo or yes) and len(found.members) > 1:
        others = "; ".join(each.name for each in found.members if each.id != person.id)
        question = harmless(f"{person.name} is in {found.name}, with {others}. Disqualify them all?")
        otherwise = (
            f"{question} Nobody was. Name the team, or give --yes. To spare the others, move them first."
        )
        if not asking.can_ask():
            raise Invalid(otherwise)
        asking.require_consent(question, otherwise)
    changed = client.disqualify(slug, found.id, disqualified=not undo)
    print_json(changed) if as_json else say(f"{changed.name} is {'reinstated' if undo else 'disqualified'}.")


@app.command()
def reissue(
    client: Client,
    slug: options.Slug,
    who: Annotated[
        str | None, Argument(help="A team's name, or a person's name or id in the roster.")
    ] = None,
    everyone: Annotated[
        bool, Option("--all", help="Replace every token, and print the new ones as CSV.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="With --all: do not ask.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Replace lost tokens. The old ones stop working, also in competitions that share these teams."""
    if (who is not None) == everyone:
        raise Invalid("Name a team or a person, or give --all.")
    if who is None:
        print_tokens = _printer(as_json)
        if not yes:
            asking.require_consent(f"Replace every token of {slug}?", "No token was replaced.")
        return print_tokens(client.reissue_all_tokens(slug))
    team, person = find_team(client, slug, who)
    issued = [client.reissue_member_token(slug, person.id)] if person else client.reissue_token(slug, team.id)
    if as_json:
        return print_json({"items": issued})
    for each in issued:
        print(harmless(f"The new token of {each.member}: {each.token}"))
    return None


def find_team(client: Client, slug: str, wanted: str) -> tuple[models.Team, models.Person | None]:
    """The team of that name, or else that person and their team."""
    teams = client.teams(slug)
    for team in teams:
        if team.name.casefold() == wanted.strip().casefold():
            return team, None
    return _person(teams, slug, wanted)


def _person(teams: Sequence[models.Team], slug: str, wanted: str) -> tuple[models.Team, models.Person]:
    people, name = [(team, each) for team in teams for each in team.members], wanted.strip().casefold()
    found = (
        [(team, each) for team, each in people if each.roster_id == wanted.strip() or each.email == name]
        or [(team, each) for team, each in people if each.name.casefold() == name]
        or [(team, each) for team, each in people if team.name.casefold() == name and len(team.members) == 1]
    )
    if not found:
        raise NotFound(f"{slug} has no team or person {wanted!r}. `trueboard teams list {slug}` shows them.")
    if len(found) > 1:
        raise Invalid(f"{len(found)} people are called {wanted!r}. Give the id that the roster has for one.")
    return found[0]
