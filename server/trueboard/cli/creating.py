"""`create` and `edit`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from trueboard.cli import asking, options
from trueboard.cli.connecting import HostCommands
from trueboard.cli.setting_flags import FIRST, WithSettings, creation_flags, nested
from trueboard.errors import Invalid
from trueboard_client import Client
from trueboard_client.commands.output import describe, print_json, progress, say
from trueboard_client.models import AppliedSettings, CreatedCompetition

if TYPE_CHECKING:
    from trueboard.declaring import Declared

app = HostCommands()

_Slug = Annotated[str | None, Argument(help="The competition's short name. The file of --from may give it.")]
_File = Annotated[
    Path | None,
    Option("--from", exists=True, dir_okay=False, help="A TOML file of settings. Flags override it."),
]


class _Create(WithSettings):
    def settings(self) -> "list[Declared]":
        return creation_flags()


class _Edit(WithSettings):
    def settings(self) -> "list[Declared]":
        from trueboard.competition_settings import CompetitionEdit
        from trueboard.declaring import declared

        return [replace(each, about=replace(each.about, first=False)) for each in declared(CompetitionEdit)]


@app.command(cls=_Create)
def create(
    client: Client,
    context: Context,
    slug: _Slug = None,
    solution: options.Solution = None,
    file: _File = None,
    data: Annotated[
        list[Path] | None,
        Option(exists=True, help="A file or a folder to publish. Repeatable.", rich_help_panel=FIRST),
    ] = None,
    description_file: options.DescriptionFile = None,
    parameter: Annotated[
        list[str] | None, Option(help="NAME=VALUE, for a plug-in mechanism's own parameters. Repeatable.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the outcome and all questions. Create nothing.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Do not ask: stop at a question, and name the flags that answer it.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Create a competition from a labelled table, a solution file or class folders, or with no file a synthetic one."""
    settings = _with_description(nested(context.obj, parameter or []), description_file)
    if solution and "synthetic" in settings:
        raise Invalid("A solution file sets the sizes. Use --test-fraction to change them.")
    if solution:
        progress(f"Uploading {solution}…")
    ask = asking.choose_reply if asking.can_ask() and not yes else None
    settings |= {"data": data or (), "dry_run": dry_run, "ask": ask}
    if file:
        made = client.create_from(file, slug, solution, **settings)
    else:
        settings = settings if solution else {"synthetic": {}} | settings
        made = [client.create_competition(_required(slug), solution, **settings)]
    if as_json:
        return print_json(made[0] if len(made) == 1 else {"items": made})
    if dry_run:
        say("A dry run: nothing was created. This is how it would stand.")
    for created in made:
        _describe_new(created)
        if not dry_run:
            say(f"Page: {context.params['url'].rstrip('/')}/competitions/{created.slug}")
        if created is not made[-1]:
            say()
    if dry_run and len(made) > 1:
        say("\nEach phase was tried alone. Only the real run finds rows that two different files share.")
    return None


def _required(slug: str | None) -> str:
    if slug is None:
        raise Invalid("Give the competition's short name, or a file with --from.")
    return slug


def _describe_new(created: CreatedCompetition) -> None:
    describe(created)
    if created.advice:
        say(f"Why this mechanism: {created.advice} --mechanism chooses another.")
    if created.invite_code:
        say(f"Invite code, shown only now: {created.invite_code}")
    if created.left_out:
        say(f"Not published: {', '.join(created.left_out)}. --keep NAME publishes a counter or an old id.")
    for text in created.warnings:
        say(f"Warning: {text}")


@app.command(cls=_Edit)
def edit(
    client: Client,
    context: Context,
    slug: _Slug = None,
    file: _File = None,
    description_file: options.DescriptionFile = None,
    data: Annotated[
        list[Path] | None,
        Option(exists=True, help="A file to publish, or to replace one of its name. Repeatable."),
    ] = None,
    drop: Annotated[list[str] | None, Option(help="With --data: a column to leave out. Repeatable.")] = None,
    keep: Annotated[
        list[str] | None, Option(help="With --data: what a question is about, to go on. Repeatable.")
    ] = None,
    no_deadline: Annotated[bool, Option("--no-deadline", help="Remove the deadline.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Change those of a competition's settings that can change, or add data files."""
    changes = _with_description(context.obj, description_file)
    if no_deadline and "deadline" in changes:
        raise Invalid("Give --deadline or --no-deadline, not both.")
    if no_deadline:
        changes["deadline"] = None
    if not (changes or data or file):
        raise Invalid("Say what to change, such as --title or --deadline. --help lists what can change.")
    ask = asking.choose_reply if asking.can_ask() else None
    if file:
        if data or "late" in changes:
            raise Invalid("Give --data and --late in a command without --from.")
        applied = client.edit_from(file, slug, ask=ask, **changes)
        return print_json({"items": applied}) if as_json else _describe_applied(applied)
    if data:
        competition = client.add_files(_required(slug), data, drop=drop or (), keep=keep or (), ask=ask)
    if changes:
        competition = client.edit_competition(_required(slug), **changes)
    return print_json(competition) if as_json else describe(competition)


def _describe_applied(applied: list[AppliedSettings]) -> None:
    for each in applied:
        say(f"{each.competition.slug}: changed {', '.join(each.changed) or 'nothing'}.")
        if fixed := [name for name in each.not_changed if name != "data"]:
            say(f"These cannot change, and stay as they were: {', '.join(fixed)}.")
        if "data" in each.not_changed:
            say("The file has drop, so its data was not sent. To replace a file, use --data with --drop.")
    if not all(each.competition.synthetic for each in applied):
        say("The solution was not read. `trueboard correct` changes labels.")


def _with_description(settings: dict[str, Any], path: Path | None) -> dict[str, Any]:
    if path is None:
        return settings
    if "description" in settings:
        raise Invalid("Give --description or --description-file, not both.")
    try:
        return settings | {"description": path.read_text(encoding="utf-8-sig")}
    except UnicodeError as error:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
