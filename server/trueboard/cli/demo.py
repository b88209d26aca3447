"""`demo`: attack each mechanism over HTTP, and report from the stored results."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from typer import Option, Typer

from trueboard.cli import options
from trueboard.cli.boards import require_plot_type, save_plot
from trueboard.cli.output import print_json, print_table, progress, say
from trueboard.cli.processes import Scratch, run_attacker, scratch_server, unwind_on_termination
from trueboard.cli.saved import admin_token_path
from trueboard.errors import Invalid
from trueboard_client.models import Competition, Result, Results

app = Typer()

_MECHANISMS = ("exact", "split", "gaussian")


class _Run(NamedTuple):
    strategy: str
    competition: Competition
    stored: Results
    final: Result

    def figures(self) -> dict[str, Any]:
        return {
            "mechanism": self.competition.mechanism["kind"],
            "strategy": self.strategy,
            **self.final.model_dump(include={"score", "test_score", "population_score"}),
            "max_gap": self.stored.max_gap,
            "width": self.competition.guarantee.width,
        }


@app.command()
def demo(
    test_size: Annotated[
        int, Option(min=1, max=1_000_000, help="Nine times as many are held back.")
    ] = 10_000,
    submissions: Annotated[
        int | None, Option(min=1, help="For each attack. Default: 2,000, or the test size if less.")
    ] = None,
    strategy: Annotated[list[str] | None, Option(help="Repeatable. Default: weighted and majority.")] = None,
    plot: Annotated[Path, Option(dir_okay=False, help="Where to save the picture.")] = Path(
        "trueboard-demo.svg"
    ),
    serve: Annotated[bool, Option("--serve", help="Keep the server up afterwards, to browse.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Start a server, overfit its leaderboard over HTTP, and show what each mechanism stops."""
    submissions = submissions or min(2000, test_size)
    if submissions > test_size:
        raise Invalid(
            "split needs a fresh test row for each submission, so --submissions cannot exceed --test-size."
        )
    require_plot_type(plot)
    unwind_on_termination()
    progress("Starting a server…")
    with scratch_server() as server:
        strategies = dict.fromkeys(strategy or ["weighted", "majority"])
        runs = [
            _attack(server, number, name, kind, test_size, submissions)
            for number, name in enumerate(strategies, 1)
            for kind in _MECHANISMS
        ]
        print_json({"runs": [run.figures() for run in runs]}) if as_json else _report(runs, submissions)
        save_plot(plot, [(run.competition, run.stored) for run in runs])
        if serve:
            _keep_serving(server, runs)


def _attack(server: Scratch, number: int, strategy: str, kind: str, test_size: int, submissions: int) -> _Run:
    progress(f"Attacking {kind} with {strategy}: {submissions:,} submissions…")
    slug = f"{kind}-{number}"
    server.client.create_competition(
        slug,
        title=f"{kind}, attacked by {strategy.rpartition(':')[2]}",
        mechanism={"kind": kind},
        max_submissions=submissions,
        synthetic={"test_size": test_size, "heldback_size": 9 * test_size},
    )
    arguments = [
        slug,
        "--url",
        server.url,
        f"--strategy={strategy}",
        "--submissions",
        str(submissions),
        "--json",
    ]
    final_id = json.loads(run_attacker(arguments).splitlines()[-1])["submission_id"]
    competition = server.client.close_competition(slug)
    stored = server.client.results(slug)
    return _Run(strategy, competition, stored, next(item for item in stored.items if item.id == final_id))


def _report(runs: list[_Run], submissions: int) -> None:
    from trueboard.core.mechanisms.base import rounded_up

    say("\nThe attacker's final model. The labels are coin flips, so no model's true error is below 0.5.\n")
    print_table(
        ["mechanism", "strategy", "released", "test", "population", "max_gap", "certified width"],
        (list(run.figures().values()) for run in runs),
    )
    exact, split, gaussian = runs[: len(_MECHANISMS)]
    guarantee = gaussian.competition.guarantee
    say(
        "\nUnder exact, each score leaks a little about the test labels, and the attacker turned "
        f"{submissions:,} of them "
        f"into a model with a test error of {exact.final.test_score:.3f} and a population error of "
        f"{exact.final.population_score:.3f}. Under split, nothing carries over, but each score comes from "
        f"{split.competition.test_size // submissions:,} rows, and one was off by "
        f"{split.stored.max_gap:.2f} (max_gap, the "
        f"largest distance from a released to a population score). Under gaussian, every released score is within "
        f"{rounded_up(guarantee.width or 1)} of its population score with 95% confidence, whatever the attacker does; "
        "the worst here "
        f"was {gaussian.stored.max_gap:.3f}. The price is noise of {guarantee.sigma:.3f} on honest scores too, which "
        "blurs close ranks: `trueboard plan` shows that trade."
    )


def _keep_serving(server: Scratch, runs: list[_Run]) -> None:
    sys.stdout.flush()
    progress(
        f"\nCompare them at {server.url}/compare?{urlencode([('slug', run.competition.slug) for run in runs])}"
    )
    progress(
        f"The admin token is in {admin_token_path(server.home)}. Ctrl-C stops the server and deletes its data."
    )
    with suppress(KeyboardInterrupt):
        server.process.wait()
