"""`plan`. It needs no server."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Context, Typer

from trueboard.cli import options
from trueboard.cli.setting_flags import WithSettings, with_flags
from trueboard.errors import Invalid
from trueboard_client.commands.output import print_json, print_table, say

if TYPE_CHECKING:
    from trueboard.core.metrics import Metric
    from trueboard.declaring import Declared
    from trueboard.planning.service import Plan

app = Typer()

_OF_BOTH = ("metric", "loss_bound")  # the question and `create`


class _Plan(WithSettings):
    def settings(self) -> "list[Declared]":
        """The question's own, and those of `create` that bear on the sizes or on what can be proved."""
        from trueboard.competition_settings import SETTINGS

        of_create = [
            replace(each, about=replace(each.about, first=False))
            for each in with_flags(SETTINGS)
            if each.section in ("Data", "Metric") and each.name != "synthetic"
        ]
        return [*_of_the_question(), *of_create]


def _of_the_question() -> "list[Declared]":
    from trueboard.declaring import declared
    from trueboard.planning.service import Question

    return [
        each for each in declared(Question) if each.name not in (*_OF_BOTH, "class_count", "random_split")
    ]


@app.command(cls=_Plan)
def plan(context: Context, solution: options.Solution = None, as_json: options.AsJson = False) -> None:
    """Compare the mechanisms for given sizes or a solution file, and recommend one."""
    from trueboard.planning import service
    from trueboard.plugins import load_plugins
    from trueboard.schemas import validated
    from trueboard.settings import Settings

    load_plugins(Settings().plugins)
    settings, drafted = context.obj, None
    question = {each.name: settings.pop(each.name) for each in _of_the_question() if each.name in settings}
    question |= {name: settings[name] for name in _OF_BOTH if name in settings}
    if solution is None and (others := settings.keys() - _OF_BOTH):
        raise Invalid(f"{min(others)} needs the solution file that it is about.")
    if solution is not None:
        if question.keys() & {"test_size", "heldback_size"}:
            raise Invalid("A solution file sets the sizes. Use --test-fraction to change them.")
        sizes, drafted = _sizes_of(solution, settings)
        question |= sizes
    answer = service.plan(validated(service.Question, question), drafted)
    print_json(answer) if as_json else _print(
        answer, question.get("width"), drafted.unit if drafted else "row"
    )


def _sizes_of(solution: Path, settings: dict[str, Any]) -> tuple[dict[str, Any], "Metric"]:
    from trueboard.competition_settings import NewCompetition
    from trueboard.competitions.drafting import draft
    from trueboard.core.metrics import definition_of
    from trueboard.schemas import validated

    wanted = validated(NewCompetition, {**settings, "slug": "plan"})
    definition = definition_of(wanted.metric)
    wanted.top_k, wanted.beta = (
        wanted.top_k or definition.default_top_k,
        wanted.beta or definition.default_beta,
    )
    if solution.is_dir():
        raise Invalid("For a folder, `trueboard create --dry-run` shows the sizes and the advice.")
    rules = draft(wanted, solution.read_bytes()).rules
    if not rules.requested_mechanism.needs_split:
        raise Invalid("A test_fraction of 0 or 1 leaves no mechanism to choose, so there is nothing to plan.")
    sizes = rules.model_dump(include={"test_size", "heldback_size", "random_split"})
    return sizes | ({"class_count": len(rules.classes)} if rules.classes else {}), rules.metric


def _print(plan: "Plan", width: float | None, unit: str) -> None:
    say(
        f"{plan.test_size:,} live and fresh {unit}s, {plan.heldback_size:,} held back, "
        f"{plan.submissions:,} submissions.\n"
    )
    print_table(
        ["mechanism", "noise", "epsilon", "delta", "margin", "attack gain", "smallest gap ranked"],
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
        say("\nOther margins for gaussian, on i.i.d. data:")
        print_table(
            ["bound", "noise", "margin", ""],
            ([b.name, b.sigma, b.width, b.note] for b in plan.published_bounds),
        )
    if plan.needs:
        say(f"\nFor a margin of {width:g}, change one of these:")
        print_table(
            ["mechanism", "test size, at least", "submissions, at most"],
            ([kind, each.test_size, each.submissions] for kind, each in plan.needs.items()),
        )
    say(f"\nRecommended: {plan.recommended}. {plan.reason}")
