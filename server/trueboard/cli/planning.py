"""`plan`. It needs no server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from trueboard.cli import options
from trueboard.errors import Invalid
from trueboard_client.commands.output import print_json, print_table, say

if TYPE_CHECKING:
    from trueboard.core.metrics import Metric
    from trueboard.planning.service import Plan

app = Typer()


@app.command()
def plan(
    solution: options.Solution = None,
    test_size: Annotated[int | None, Option(help="Rows that score the live board.")] = None,
    heldback_size: Annotated[int | None, Option(help="Rows for the final board. Default: as many.")] = None,
    submissions: Annotated[int | None, Option(help="From all teams together.")] = None,
    teams: Annotated[int | None, Option(help="How many you expect.")] = None,
    days: Annotated[
        int | None, Option(help="With --teams: the daily quota, or one submission, a day from each.")
    ] = None,
    width: Annotated[
        float | None, Option(help="Find the test size, or the budget, that gives this width.")
    ] = None,
    sigma: options.Sigma = None,
    epsilon: options.Epsilon = None,
    delta: options.Delta = None,
    rounds: options.Rounds = None,
    live_fraction: options.LiveFraction = None,
    roster: Annotated[
        bool, Option("--roster", help="You make the teams, so nobody has a second account.")
    ] = False,
    team_quota: Annotated[int | None, Option(help="Submissions for each team, in all.")] = None,
    daily_quota: Annotated[int | None, Option(help="Submissions for each team in a day.")] = None,
    metric: options.Metric = None,
    loss_bound: options.LossBound = None,
    id_column: options.IdColumn = None,
    target: options.Target = None,
    weight_column: Annotated[str | None, Option(help="The file's weights.")] = None,
    group_column: Annotated[str | None, Option(help="The file's groups. Sizes then count them.")] = None,
    task_column: Annotated[str | None, Option(help="The file's tasks.")] = None,
    train_fraction: options.TrainFraction = None,
    test_fraction: options.TestFraction = None,
    resplit: options.Resplit = False,
    as_json: options.AsJson = False,
) -> None:
    """Compare the mechanisms for given sizes or a solution file, and recommend one."""
    from trueboard.planning import service
    from trueboard.plugins import load_plugins
    from trueboard.schemas import validated
    from trueboard.settings import Settings

    load_plugins(Settings().plugins)
    sizes: dict[str, Any] = {"test_size": test_size, "heldback_size": heldback_size}
    drafted = None
    if solution is None and (weight_column or group_column or task_column):
        raise Invalid("A weight, group or task column needs the solution file that has it.")
    if solution is not None:
        if test_size or heldback_size:
            raise Invalid("A solution file sets the sizes. Use --test-fraction to change them.")
        sizes, drafted = _sizes_of(
            solution,
            metric=metric,
            id_column=id_column,
            target=target,
            weight_column=weight_column,
            group_column=group_column,
            task_column=task_column,
            loss_bound=loss_bound,
            train_fraction=train_fraction,
            test_fraction=test_fraction,
            resplit=resplit,
        )
    question = {
        **sizes,
        **{"submissions": submissions, "teams": teams, "days": days, "width": width, "rounds": rounds},
        **{
            "roster": roster,
            "team_quota": team_quota,
            "daily_quota": daily_quota,
            "live_fraction": live_fraction,
        },
        **{"sigma": sigma, "epsilon": epsilon, "delta": delta, "metric": metric, "loss_bound": loss_bound},
    }
    answer = service.plan(
        validated(service.Question, {name: v for name, v in question.items() if v is not None}),
        drafted,
    )
    print_json(answer) if as_json else _print(answer, width, drafted.unit if drafted else "row")


def _sizes_of(solution: Path, **settings: Any) -> tuple[dict[str, Any], "Metric"]:
    from trueboard.competitions.drafting import draft
    from trueboard.competitions.schemas import NewCompetition
    from trueboard.core.metrics import definition_of
    from trueboard.schemas import validated

    given = {name: value for name, value in settings.items() if value is not None}
    wanted = validated(NewCompetition, {**given, "slug": "plan"})
    definition = definition_of(wanted.metric)
    wanted.top_k, wanted.beta = definition.default_top_k, definition.default_beta
    rules = draft(wanted, solution.read_bytes()).rules
    sizes = rules.model_dump(include={"test_size", "heldback_size", "random_split"})
    return {**sizes, "class_count": len(rules.classes) if rules.classes else None}, rules.metric


def _print(plan: "Plan", width: float | None, unit: str) -> None:
    say(
        f"{plan.test_size:,} test {unit}s, {plan.heldback_size:,} held back, {plan.submissions:,} submissions.\n"
    )
    print_table(
        ["mechanism", "noise", "epsilon", "delta", "certified width", "attack gain", "smallest gap ranked"],
        (
            [kind, each.sigma, each.epsilon, each.delta, each.width, each.attack_gain, each.resolvable_gap]
            for kind, each in plan.mechanisms.items()
        ),
    )
    say(
        "\nThe last two columns are estimates for a two-class error rate: how far the best known attack lowers a"
    )
    say(
        "worthless model's score, and the least difference between good models that is ordered rightly "
        "19 times in 20.\n"
    )
    for each in plan.mechanisms.values():
        say(f"{each.label}: {each.note}")
    if plan.published_bounds:
        say("\nOther widths for gaussian, on i.i.d. data:")
        print_table(
            ["bound", "noise", "width", ""],
            ([b.name, b.sigma, b.width, b.note] for b in plan.published_bounds),
        )
    if plan.needs:
        say(f"\nFor a width of {width:g}, change one of these:")
        print_table(
            ["mechanism", "test size, at least", "submissions, at most"],
            ([kind, each.test_size, each.submissions] for kind, each in plan.needs.items()),
        )
    say(f"\nRecommended: {plan.recommended}. {plan.reason}")
