"""`create` and `edit`."""

import csv
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, confirm

from trueboard.cli import asking, options
from trueboard.errors import Invalid
from trueboard_client.commands.output import describe, print_json, progress, say
from trueboard_client.commands.saved import host_client
from trueboard_client.models import CreatedCompetition

app = Typer()


@app.command()
def create(
    slug: options.Slug,
    solution: options.Solution = None,
    title: Annotated[str | None, Option(help="The name that pages show.")] = None,
    description: options.Description = None,
    description_file: options.DescriptionFile = None,
    data: Annotated[
        list[Path] | None, Option(exists=True, dir_okay=False, help="A file to publish. Repeatable.")
    ] = None,
    id_column: options.IdColumn = None,
    target: Annotated[
        list[str] | None,
        Option(help="The file's label column. Repeat it for several, whose scores are averaged."),
    ] = None,
    multilabel: Annotated[bool, Option("--multilabel", help="Each label is a set of classes.")] = False,
    weight_column: Annotated[str | None, Option(help="How much each row counts.")] = None,
    group_column: Annotated[
        str | None, Option(help="Such as a patient. A group's rows stay on one side of every split.")
    ] = None,
    task_column: Annotated[str | None, Option(help="Score each task, and rank by their mean.")] = None,
    classes: Annotated[str | None, Option(help="Separated by commas. Default: those in the file.")] = None,
    train_fraction: options.TrainFraction = None,
    test_fraction: options.TestFraction = None,
    resplit: options.Resplit = False,
    models: Annotated[
        bool,
        Option(
            "--models",
            help="Take ONNX files, and publish no test features. A model can still leak them through its scores.",
        ),
    ] = False,
    redivide: Annotated[
        bool, Option("--redivide", help="Disregard how closed and deleted competitions divided this table.")
    ] = False,
    test_size: Annotated[
        int | None, Option(help="With no file: synthetic test rows. Default: 10,000.")
    ] = None,
    heldback_size: Annotated[int | None, Option(help="With no file. Default: nine times as many.")] = None,
    metric: options.Metric = None,
    top_k: Annotated[int | None, Option(help="For top_k_error and map_at_k.")] = None,
    average: Annotated[str | None, Option(help="Over classes: macro, micro, weighted or samples.")] = None,
    beta: Annotated[float | None, Option(help="For f_beta.")] = None,
    also: Annotated[
        list[str] | None, Option(help="A metric to show beside the ranked one. Repeatable.")
    ] = None,
    loss_bound: options.LossBound = None,
    positive_class: Annotated[str | None, Option(help="Of two classes. Default: the later one.")] = None,
    mechanism: Annotated[
        str | None,
        Option(help="checked, exact, split, gaussian, ladder or rounds. Default: the planner's advice."),
    ] = None,
    submissions: Annotated[
        int | None,
        Option(
            "--submissions",
            "--max-submissions",
            help="The budget of all teams. split and gaussian default to 2,000.",
        ),
    ] = None,
    sigma: options.Sigma = None,
    epsilon: options.Epsilon = None,
    delta: options.Delta = None,
    step: Annotated[
        float | None, Option(help="ladder: the least gain that counts. Default: parameter-free.")
    ] = None,
    scope: Annotated[str | None, Option(help="ladder: team (the default) or global.")] = None,
    rounds: options.Rounds = None,
    live_fraction: options.LiveFraction = None,
    parameter: Annotated[
        list[str] | None, Option(help="NAME=VALUE, for a plug-in mechanism's own parameters. Repeatable.")
    ] = None,
    release_at: Annotated[
        list[str] | None, Option(help="The time of a check or a release, as a deadline's. Repeatable.")
    ] = None,
    release_every: Annotated[
        str | None, Option(help="The time between checks or releases, such as 30m, 12h or 7d.")
    ] = None,
    rank_by: Annotated[str | None, Option(help="best or latest. The default suits the mechanism.")] = None,
    deadline: options.Deadline = None,
    registration: Annotated[str | None, Option(help="open (the default), invite or roster.")] = None,
    invite_code: Annotated[str | None, Option(help="Your own code, in place of a random one.")] = None,
    private: Annotated[
        bool,
        Option("--private", help="Only you and its teams can see it. By default it then takes a roster."),
    ] = False,
    teams_from: Annotated[
        str | None,
        Option(metavar="SLUG", help="Start with that competition's teams. Their tokens work in both."),
    ] = None,
    team_quota: Annotated[int | None, Option(help="Submissions for each team, in all.")] = None,
    daily_quota: Annotated[int | None, Option(help="Submissions for each team in a UTC day.")] = None,
    publish_results: Annotated[
        bool | None, Option(help="Show anyone all exact scores after closing. They can reveal the labels.")
    ] = None,
    keep_predictions: Annotated[
        bool | None, Option(help="Store them, for downloads, possible ranks and error bars. Default: yes.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the outcome and all warnings. Create nothing.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Do not ask before going on after a serious warning.")
    ] = False,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Create a competition from a solution file or a labelled table, or with no file a synthetic one."""
    spec = _mechanism(
        mechanism,
        parameter or [],
        sigma=sigma,
        epsilon=epsilon,
        delta=delta,
        step=step,
        scope=scope,
        rounds=rounds,
        live_fraction=live_fraction,
    )
    client = host_client(url, home, admin_token)
    if solution:
        progress(f"Uploading {solution}…")
    send = partial(
        client.create_competition,
        slug,
        solution,
        data=data or (),
        title=title,
        description=_description(description, description_file),
        id_column=id_column,
        targets=target or None,
        multilabel=multilabel or None,
        weight_column=weight_column,
        group_column=group_column,
        task_column=task_column,
        average=average,
        beta=beta,
        also=also or None,
        classes=next(csv.reader([classes.replace("\n", ",")], skipinitialspace=True)) if classes else None,
        train_fraction=train_fraction,
        test_fraction=test_fraction,
        resplit=resplit,
        redivide=redivide or None,
        models=models or None,
        synthetic=_synthetic(solution, test_size, heldback_size),
        metric=metric,
        top_k=top_k,
        loss_bound=loss_bound,
        positive_class=positive_class,
        mechanism=spec,
        max_submissions=submissions,
        release_times=release_at or None,
        release_every=release_every,
        keep_predictions=keep_predictions,
        rank_by=rank_by,
        deadline=deadline,
        registration=registration,
        invite_code=invite_code,
        private=private or None,
        teams_from=teams_from,
        team_quota=team_quota,
        daily_quota=daily_quota,
        publish_results=publish_results,
    )
    if not (dry_run or yes) and asking.can_ask():
        _ask_if_serious(send(dry_run=True))
    created = send(dry_run=dry_run)
    if as_json:
        return print_json(created)
    if dry_run:
        say("A dry run: nothing was created. This is how it would stand.")
    describe(created)
    if created.advice:
        say(f"Why this mechanism: {created.advice} --mechanism chooses another.")
    if created.invite_code:
        say(f"Invite code, shown only now: {created.invite_code}")
    for line in _warnings(created):
        say(line)
    return None if dry_run else say(f"Page: {url.rstrip('/')}/competitions/{slug}")


def _warnings(created: CreatedCompetition) -> list[str]:
    return [
        f"Warning: {text}{' (serious)' * (text in created.serious_warnings)}" for text in created.warnings
    ]


def _ask_if_serious(review: CreatedCompetition) -> None:
    if review.serious_warnings:
        progress("\n".join(_warnings(review)))
        if not confirm(f"Create {review.slug} anyway?", err=True):
            raise Invalid("Nothing was created.")


@app.command()
def edit(
    slug: options.Slug,
    title: Annotated[str | None, Option(help="The name that pages show.")] = None,
    description: options.Description = None,
    description_file: options.DescriptionFile = None,
    deadline: options.Deadline = None,
    no_deadline: Annotated[bool, Option("--no-deadline", help="Remove the deadline.")] = False,
    team_quota: Annotated[
        int | None, Option(min=0, help="Submissions for each team, in all. 0: no limit.")
    ] = None,
    daily_quota: Annotated[int | None, Option(min=0, help="The same for a UTC day.")] = None,
    late: Annotated[
        bool | None,
        Option(help="After the close, go on giving scores, on the held-back set and with no rank."),
    ] = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Change the title, the description, the quotas, late scoring, or a deadline that has not passed."""
    given = {"title": title, "description": _description(description, description_file), "deadline": deadline}
    changes = _given(**given, late=late)
    changes |= {name: n or None for name, n in _given(team_quota=team_quota, daily_quota=daily_quota).items()}
    if no_deadline and deadline:
        raise Invalid("Give --deadline or --no-deadline, not both.")
    if no_deadline:
        changes["deadline"] = None
    if not changes:
        raise Invalid(
            "Say what to change: --title, --description, --deadline, --team-quota, --daily-quota or --late."
        )
    competition = host_client(url, home, admin_token).edit_competition(slug, **changes)
    print_json(competition) if as_json else describe(competition)


def _mechanism(kind: str | None, others: list[str], **parameters: Any) -> dict[str, Any] | None:
    """The server works out the kind from a parameter such as --sigma."""
    if not all("=" in each for each in others):
        raise Invalid("Write --parameter as NAME=VALUE.")
    parameters |= dict(each.split("=", 1) for each in others)
    return _given(kind=kind, **parameters) or None


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _synthetic(
    solution: Path | None, test_size: int | None, heldback_size: int | None
) -> dict[str, int] | None:
    sizes = _given(test_size=test_size, heldback_size=heldback_size)
    if solution is not None and sizes:
        raise Invalid("A solution file sets the sizes. Use --test-fraction to change them.")
    return sizes if solution is None else None


def _description(text: str | None, path: Path | None) -> str | None:
    if text is not None and path is not None:
        raise Invalid("Give --description or --description-file, not both.")
    try:
        return path.read_text(encoding="utf-8-sig") if path else text
    except UnicodeError as error:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
