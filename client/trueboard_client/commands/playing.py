"""A participant's commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from trueboard_client import ApiError, Client
from trueboard_client.commands import options
from trueboard_client.commands.output import (
    cell,
    interval_in_words,
    print_json,
    print_table,
    say,
    with_own_name,
)
from trueboard_client.commands.saved import (
    reader_client,
    save_team,
    saved_admin_token,
    saved_team_token,
    team_client,
)
from trueboard_client.commands.standings import check_in_words
from trueboard_client.errors import TrueboardError
from trueboard_client.models import Receipt, Team

app = Typer()


@app.command()
def join(
    slug: options.Slug,
    team: Annotated[str | None, Argument(help="The team's name. With --token it may be left out.")] = None,
    invite_code: Annotated[
        str | None, Option(help="The code that the host gave out, if joining needs one.")
    ] = None,
    accept_terms: Annotated[
        bool, Option("--accept-terms", help="Accept the competition's terms, which `terms` shows.")
    ] = False,
    token: options.Token = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.AsJson = False,
) -> None:
    """Register a team and save its token, or save a token that you were given."""
    if team is None and token is None:
        raise TrueboardError("Give a name for the team, or the --token that the host gave you.")
    for known in (token, saved_team_token(url, home, slug, team) if team else None):
        existing = _holder(url, slug, known) if known else None
        if known and existing and (team is None or existing.name.casefold() == team.strip().casefold()):
            name, token, verb = existing.name, known, "Signed in to"
            if accept_terms:
                Client(url, known).accept_terms(slug)
            break
    else:
        if team is None:
            raise TrueboardError(f"That token is not one of a team in {slug}. Check the token and the slug.")
        made = Client(url, token or "").join(slug, team, invite_code=invite_code, accept_terms=accept_terms)
        name, token, verb = made.name, made.token, "Joined"
    print_json({"name": name, "token": token}) if as_json else print(
        f"{verb} {slug} as {name}. Token: {token}"
    )
    path = save_team(url, home, slug, name, token)
    if not as_json:
        print(with_own_name(f"It is saved in {path}, where `trueboard submit {slug} FILE` finds it."))


@app.command()
def terms(
    slug: options.Slug,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
) -> None:
    """Show the terms that you must accept before you download or submit."""
    text = reader_client(url, home, slug, token, admin_token).competition(slug).terms
    for line in (text or f"{slug} has no terms.").splitlines():
        say(line)


def _holder(url: str, slug: str, token: str) -> Team | None:
    try:
        return Client(url, token).team(slug)
    except ApiError as error:
        if error.status not in (401, 404):  # a private competition answers a stranger with 404
            raise
        return None


@app.command()
def download(
    slug: options.Slug,
    folder: Annotated[Path, Argument(file_okay=False, help="Where to put them.")] = Path(),
    submission: Annotated[
        int | None, Option(help="Fetch this submission's predictions instead. For its team and the host.")
    ] = None,
    team: options.TeamName = None,
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
) -> None:
    """Fetch the data files and the sample submission, or a submission's predictions."""
    if submission is not None:
        as_host = None if token or team else admin_token or saved_admin_token(url, home)
        owner = Client(url, as_host) if as_host else team_client(url, home, slug, token, team)
        return _save(folder / f"{slug}-submission-{submission}.csv", owner.predictions(slug, submission))
    own = saved_team_token(url, home, slug, team) if team else token
    client = reader_client(url, home, slug, own, admin_token)
    competition = client.competition(slug)
    names = [Path(file.name).name for file in competition.files]
    for name in names if competition.models else dict.fromkeys([*names, "sample_submission.csv"]):
        content = client.file(slug, name) if name in names else client.sample_submission(slug)
        _save(folder / name, content)
    return None


def _save(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() != content:
        raise TrueboardError(f"A different {path} exists. Move it, or use `trueboard download SLUG FOLDER`.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    say(str(path))


@app.command()
def submit(
    slug: options.Slug,
    file: Annotated[
        Path,
        Argument(exists=True, dir_okay=False, help="CSV, .xlsx, Parquet or JSON, perhaps zipped; or ONNX."),
    ],
    attach: Annotated[
        list[Path] | None,
        Option(exists=True, dir_okay=False, help="Code or a report, for the host. Repeatable."),
    ] = None,
    note: Annotated[str | None, Option(help="A label for your own use.")] = None,
    entry: Annotated[str | None, Option(help="The name of your team's line that this is for.")] = None,
    link: Annotated[str | None, Option(help="A paper or code, which the boards show on that line.")] = None,
    entry_note: Annotated[str | None, Option(help="A remark that the boards show on that line.")] = None,
    no_score: Annotated[
        bool, Option("--no-score", help="Submit blind: no score and no budget. It can still be a final.")
    ] = False,
    pool_order: Annotated[
        bool, Option("--pool-order", help="The file has no ids, and is in the sample's order.")
    ] = False,
    team: options.TeamName = None,
    token: options.Token = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.AsJson = False,
) -> None:
    """Submit predictions for every row, or a model where the competition takes models."""
    client = team_client(url, home, slug, token, team)
    before = client.team(slug)
    receipt = client.submit(
        slug,
        file,
        attach=attach or (),
        note=note,
        entry=entry,
        link=link,
        entry_note=entry_note,
        blind=no_score,
        order="pool" if pool_order else None,
    )
    if as_json:
        return print_json(receipt)
    say(f"Submission {receipt.id} of {before.name}: {_outcome(client, slug, receipt)}")
    if receipt.attachments:
        say(f"Attached: {', '.join(receipt.attachments)}.")
    if receipt.unanswered:
        say(
            f"Unanswered, and so wrong: {receipt.unanswered:,} of {client.competition(slug).pool_size:,} rows."
        )
    if receipt.failed:
        say("The model failed on the unpublished rows, so it counts as the sample submission.")
    if not receipt.late and client.team(slug).submissions == before.submissions:
        what = "this model" if client.competition(slug).models else "these predictions"
        say(f"Your team sent {what} before, so this is the stored answer, and it cost nothing.")
    return None if receipt.remaining is None else say(f"Answers left, for all teams: {receipt.remaining:,}.")


def _outcome(client: Client, slug: str, receipt: Receipt) -> str:
    if receipt.late:
        return f"late, so it has no rank unless the host admits it. Held-back score: {cell(receipt.score)}."
    if receipt.blind:
        return "accepted blind. It is a final if you pick it, or if it is your latest and you pick none."
    if receipt.score is None:  # only the list says whether a release will come
        remark = next(each.remark for each in client.submissions(slug) if each.id == receipt.id)
        return f"accepted, with no score: {remark}."
    words = interval_in_words(receipt.interval)
    held_back = f" Held-back score, with 95% confidence: {words}." if words else ""
    verdict = "not a clear improvement on the best score," if receipt.improved is False else "score"
    return f"{verdict} {cell(receipt.score)}.{held_back}"


@app.command()
def submissions(
    slug: options.Slug,
    team: options.TeamName = None,
    token: options.Token = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.AsJson = False,
) -> None:
    """List your team's submissions."""
    client = team_client(url, home, slug, token, team)
    items, finals = client.submissions(slug), client.team(slug).finals
    if as_json:
        return print_json({"items": items, "finals": finals})
    rows = []
    for item in items:
        when = f"{item.created_at:%Y-%m-%d %H:%M}"
        marked = "; ".join(filter(None, [item.entry, "a final" * (item.id in finals), item.remark]))
        rows.append(
            [item.id, when, item.live_score, interval_in_words(item.interval), marked, item.note or ""]
        )
    print_table(["id", "sent (UTC)", "score now", "interval", "state", "note"], rows)
    for check in client.checks(slug):
        say(check_in_words(check))
    return None


@app.command()
def pick(
    slug: options.Slug,
    ids: Annotated[list[int] | None, Argument(help="One or two submissions of each entry to change.")] = None,
    default: Annotated[
        bool, Option("--default", help="Go back to the latest and the best by released score.")
    ] = False,
    team: options.TeamName = None,
    token: options.Token = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.AsJson = False,
) -> None:
    """Choose the submissions that count for the final board. The better of them is your result."""
    if bool(ids) == default:
        raise TrueboardError("Give one or two submission ids, or --default.")
    picked = team_client(url, home, slug, token, team).pick_finals(slug, ids or [])
    listed = ", ".join(map(str, picked.finals)) or "none yet"
    print_json(picked) if as_json else say(f"Final submissions of {picked.name}: {listed}.")


@app.command()
def invite(
    slug: options.Slug,
    name: Annotated[str, Argument(help="The new member's name, or their address where it must be verified.")],
    undo: Annotated[bool, Option("--undo", help="Remove that member, if they joined after you.")] = False,
    team: options.TeamName = None,
    token: options.Token = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.AsJson = False,
) -> None:
    """Where teams register themselves, add someone to your team, with a token of their own."""
    client = team_client(url, home, slug, token, team)
    is_member = name.strip().casefold() in (each.name.casefold() for each in client.team(slug).members)
    if client.competition(slug).registration == "verified" and not is_member:
        own = client.invite_address(slug, name, undo=undo)
        outcome = "is no longer invited" if undo else f"can now sign in, and join as {own.name}"
        return print_json(own) if as_json else say(f"{name} {outcome}.")
    if undo:
        for each in client.team(slug).members:
            if each.name.casefold() == name.strip().casefold():
                client.remove_teammate(slug, each.id)
                return say(f"{each.name} is no longer in your team.")
        raise TrueboardError(f"Your team has no member called {name!r}.")
    made = client.invite(slug, name)
    return print_json(made) if as_json else say(f"{made.member} is in {made.name}. Their token: {made.token}")


@app.command()
def account(
    token: options.Token = None,
    admin_token: options.AdminToken = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.AsJson = False,
) -> None:
    """Show whom a token speaks for, and their role in each competition that it opens."""
    own = Client(url, token or admin_token or saved_admin_token(url, home) or "").account()
    if as_json:
        return print_json(own)
    say(f"Address: {own.email or 'none'}. May create competitions: {'yes' if own.may_create else 'no'}.")
    return print_table(["competition", "role"], ([each.competition, each.role] for each in own.roles))
