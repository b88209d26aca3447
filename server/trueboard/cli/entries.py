"""What a host does with entries: baselines, late work, corrections and copies."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from trueboard.cli import asking, options
from trueboard.cli.connecting import HostCommands
from trueboard.cli.teams import find_team
from trueboard.errors import Invalid
from trueboard_client import Client
from trueboard_client.commands.output import cell, print_json, print_table, say

app = HostCommands()


@app.command()
def baseline(
    client: Client,
    slug: options.Slug,
    name: Annotated[str, Argument(help="As the boards show it.")],
    file: Annotated[
        Path | None,
        Argument(exists=True, dir_okay=False, help="Its predictions. Leave it out to change an earlier one."),
    ] = None,
    points: Annotated[
        float | None, Option(help="What a team earns if its held-back score reaches this one's.")
    ] = None,
    link: Annotated[str | None, Option(help="A paper or code, which the boards show.")] = None,
    note: Annotated[str | None, Option(help="A remark that the boards show.")] = None,
    rename: Annotated[str | None, Option(help="Its new name.")] = None,
    withdraw: Annotated[
        bool | None, Option("--withdraw/--reinstate", help="Take it off the boards, or put it back.")
    ] = None,
    pool_order: Annotated[
        bool, Option("--pool-order", help="The file has no ids, and is in the sample's order.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Put a line on the boards that takes no rank. It is scored and charged as any entry is."""
    if file is None:
        changes: dict[str, Any] = {
            "name": rename,
            "points": points,
            "link": link,
            "note": note,
            "withdrawn": withdraw,
        }
        if all(each is None for each in changes.values()):
            raise Invalid("Give the baseline's file, or what to change of an earlier one, such as --points.")
        from trueboard.teams.names import as_seen

        known = {as_seen(each.name): each for each in client.baselines(slug)}
        if as_seen(name) not in known:
            raise Invalid(
                f"There is no baseline {name!r}. {slug} has {[each.name for each in known.values()]}."
            )
        changed = client.edit_baseline(slug, known[as_seen(name)].id, **changes)
        state = "is withdrawn" if changed.withdrawn else f"is on the boards. Points: {changed.points or 0:g}"
        return print_json(changed) if as_json else say(f"The baseline {changed.name} {state}.")
    if rename or withdraw is not None:
        raise Invalid("--rename and --withdraw are for an earlier baseline, so leave out the file.")
    receipt = client.add_baseline(
        slug, name, file, points=points, link=link, note=note, order="pool" if pool_order else None
    )
    if as_json:
        return print_json(receipt)
    if receipt.score is None:
        outcome = f"is entered. The {'close' if receipt.blind else 'next release'} scores it"
    elif receipt.improved is False:
        outcome = "did not clearly beat the best score, so only the final board shows it"
    else:
        outcome = f"scores {cell(receipt.score)}"
    worth = "" if points is None else f" Points: {points:g}."
    return say(f"The baseline {name} {outcome}.{worth}")


@app.command()
def extend(
    client: Client,
    slug: options.Slug,
    team: Annotated[str, Argument(help="The team, or one of its members.")],
    time: Annotated[
        str,
        Argument(help="With its UTC offset, as in 2030-01-31T17:00+01:00. none takes the extension back."),
    ],
    as_json: options.AsJson = False,
) -> None:
    """Give one team a later deadline. The final board waits until the last extension ends."""
    done = client.extend(slug, find_team(client, slug, team)[0].id, None if time == "none" else time)
    if as_json:
        return print_json(done)
    if done.extension is None:
        return say(f"{done.name} has the same deadline as everyone.")
    return say(f"{done.name} has until {done.extension:%Y-%m-%d %H:%M} UTC. The final board waits for that.")


@app.command()
def late(client: Client, slug: options.Slug, as_json: options.AsJson = False) -> None:
    """List the submissions that came after the close."""
    entries = client.late_entries(slug)
    if as_json:
        return print_json({"items": entries})
    rows = (
        [e.id, e.team, f"{e.created_at:%Y-%m-%d %H:%M}", e.score, "admitted" * e.admitted] for e in entries
    )
    return print_table(["id", "team", "sent (UTC)", "held-back score", ""], rows)


@app.command()
def admit(
    client: Client,
    slug: options.Slug,
    submission: Annotated[int, Argument(help="The id of a late submission.")],
    undo: Annotated[bool, Option("--undo", help="Take it off the final board again.")] = False,
    even_if_worse: Annotated[
        bool, Option("--even-if-worse", help="Let it replace a better entry of its team.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Make a late submission its team's entry on the final board, where it is labelled."""
    entry = client.admit(slug, submission, admitted=not undo, even_if_worse=even_if_worse)
    if as_json:
        return print_json(entry)
    say(f"Submission {entry.id} of {entry.team} is {'off' if undo else 'on'} the final board.")
    earlier = sum(each.team == entry.team and each.id < entry.id for each in client.late_entries(slug))
    if earlier and not undo:
        say(f"The team sent {earlier:,} late before it, and may have tuned on their held-back scores.")
    return None


@app.command()
def correct(
    client: Client,
    slug: options.Slug,
    solution: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="The fixed one, with the same ids.")
    ],
    some_rows: Annotated[bool, Option("--some-rows", help="The file lists only the rows to change.")] = False,
    note: Annotated[str | None, Option(help="It is announced on the board, so name no row in it.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would change.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask. A script is never asked.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Replace wrong labels, and score every submission again."""
    send = partial(client.correct, slug, solution, some_rows=some_rows, note=note)
    report = send(dry_run=True)
    if report.changed and not as_json:
        print_table(["id", "now", "corrected"], ([each.id, each.old, each.new] for each in report.rows))
        say(f"\nLabels to change: {report.changed:,}. Submissions: {report.submissions:,}. {report.effect}")
    if report.changed and not dry_run:
        if not yes:
            question = f"Correct {report.changed:,} of the labels of {slug}?"
            asking.require_consent(question, "Nothing was corrected.")
        report = send(after=report.after)
    if as_json:
        return print_json(report)
    if not report.changed:
        return say(f"{slug} has these labels already, so there is nothing to correct.")
    return say(
        "Corrected, and announced on the board." if report.applied else "A dry run: nothing was changed."
    )


@app.command()
def similar(client: Client, slug: options.Slug, as_json: options.AsJson = False) -> None:
    """List groups of teams whose predictions agree far more than models of that quality do."""
    found = client.similar(slug)
    if as_json:
        return print_json(found)
    if found.items:
        rows = (
            [
                ", ".join(
                    f"{team} (#{number})"
                    for team, number in zip(each.teams, each.submission_ids, strict=True)
                ),
                f"{each.agreement:.2%}",
                None if each.usual_agreement is None else f"{each.usual_agreement:.1%}",
            ]
            for each in found.items
        )
        print_table(["teams, in the order of sending", "the closest two agree on", "with others"], rows)
        say(
            "\nTeams that run the same model with the same settings are listed too, so a group proves nothing. "
            f"`trueboard download {slug} --submission ID` fetches an entry."
        )
    return say(
        f"Groups found: {len(found.items):,}. Submissions compared: {found.compared:,} of {found.submissions:,}."
    )
