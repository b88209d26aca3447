"""`demo`: attack each mechanism over HTTP, and report from the stored results."""

import random
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from typer import Option, Typer

from trueboard.cli import options
from trueboard.cli.boards import require_plot_type, save_plot
from trueboard.cli.processes import Scratch, run_attackers, scratch_server, unwind_on_termination
from trueboard.errors import Invalid
from trueboard_client import Client
from trueboard_client.commands.output import print_json, print_table, progress, say
from trueboard_client.commands.saved import admin_token_path
from trueboard_client.models import Competition, Result, Results, Standing

app = Typer()

_MECHANISMS = ("exact", "split", "gaussian", "checked")
_GUESSERS = 4
_ABOUT = """\
This competition is under attack. Its labels are coin flips, so every model's true error is 0.5.

The attacker sends many random guesses, and notes which ones happen to score better than 0.5. It then lets the
guesses vote on each row. That **final model** has learnt the scored rows from the scores alone, and nothing else.

An ordinary board shows it as a real gain. The final board, on rows that were never scored, shows 0.5 again.
The Results tab sets the two side by side, and Compare does so for each mechanism.
"""
_SECONDS_TO_LOOK = 10  # at a board, before it changes


class _Check(NamedTuple):
    """The attacker's line on the board."""

    before: Standing
    after: Standing


class _Run(NamedTuple):
    strategy: str
    competition: Competition
    stored: Results
    final: Result
    check: _Check | None

    def figures(self) -> dict[str, Any]:
        return {
            "mechanism": self.competition.mechanism["kind"],
            "strategy": self.strategy,
            **self.final.model_dump(include={"score", "test_score", "population_score"}),
            "max_gap": self.stored.max_gap,
            "width": self.competition.guarantee.width,
        }

    def check_figures(self) -> dict[str, Any]:
        if self.check is None:
            return {}
        found = self.check.after.model_dump(include={"checked_score", "checked_interval", "held_up"})
        return {"rank_before_check": self.check.before.rank, **found}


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
    port: Annotated[int, Option(min=0, max=65535, show_default=False, help="Default: any free one.")] = 0,
    pace: Annotated[
        int | None, Option(min=1, help="Send at most so many submissions a second, so that people can watch.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Start a server, catch a cheat on a real task, and show what each mechanism stops on coin flips."""
    from trueboard.cli import demo_task

    submissions = submissions or min(2000, test_size)
    if submissions > test_size:
        raise Invalid(
            "split needs a fresh test row for each submission, so --submissions cannot exceed --test-size."
        )
    require_plot_type(plot)
    unwind_on_termination()
    progress("Starting a server…")
    # The plot's library is slow to load, and there is nothing else to do meanwhile.
    threading.Thread(target=import_module, args=["trueboard.plots"]).start()
    with scratch_server(port) as server:
        strategies = dict.fromkeys(strategy or ["weighted", "majority"])
        create = partial(_create, server, test_size, submissions, has_visitors=bool(serve or pace))
        targets = {
            name: [create(number, name, kind) for kind in _MECHANISMS]
            for number, name in enumerate(strategies, 1)
        }
        slugs = [("slug", each.slug) for competitions in targets.values() for each in competitions]
        address = f"{server.url}/compare?{urlencode(slugs)}"
        task_address = f"{server.url}/competitions/{demo_task.SLUG}"
        if pace:
            progress(f"Watch the real task at {task_address}")
            progress(f"Then sign in with the token in {admin_token_path(server.home)}, and watch {address}")
        story = demo_task.play(server, pace, _SECONDS_TO_LOOK if pace else 0)
        attacks = " and ".join(strategies)
        progress(f"Attacking {', '.join(_MECHANISMS)} with {attacks}: {submissions:,} submissions each…")
        runs = _attack(server, targets, submissions, pace)
        if as_json:
            print_json(
                {"task": story.figures(), "runs": [run.figures() | run.check_figures() for run in runs]}
            )
        else:
            demo_task.report(story)
            _report(runs, submissions)
        save_plot(plot, [(run.competition, run.stored) for run in runs])
        if serve:
            _keep_serving(server, task_address, address)


def _create(
    server: Scratch,
    test_size: int,
    submissions: int,
    number: int,
    strategy: str,
    kind: str,
    has_visitors: bool,
) -> Competition:
    return server.client.create_competition(
        f"{kind}-{number}",
        title=f"{kind}, attacked by {strategy.rpartition(':')[2]}",
        description=_ABOUT,
        mechanism={"kind": kind},
        max_submissions=submissions + (_GUESSERS if kind == "checked" else 0),
        synthetic={"test_size": test_size, "heldback_size": 9 * test_size},
        keep_predictions=has_visitors,  # only the pages use them, and they would fill 200 MB
    )


def _attack(
    server: Scratch, targets: dict[str, list[Competition]], submissions: int, pace: int | None
) -> list[_Run]:
    """One attacker for each strategy takes its competitions in turn. For people who watch, all move at once."""
    competitions = [each for own in targets.values() for each in own]
    for each in competitions:
        if each.has_checks:
            _enter_guessers(server, each)
    shared = [f"--url={server.url}", f"--submissions={submissions}"]
    attacks = [
        [*(each.slug for each in in_turn), f"--strategy={name}", *shared]
        for name, own in targets.items()
        for in_turn in ([[each] for each in own] if pace else [own])
    ]
    results = run_attackers(attacks, pace)
    return [_finish(server, *each, pace) for each in zip(competitions, results, strict=True)]


def _finish(server: Scratch, competition: Competition, result: dict[str, Any], pace: int | None) -> _Run:
    slug = competition.slug
    check = _check(server, slug, result["teams"][0], pace) if competition.has_checks else None
    competition = server.client.close_competition(slug)
    stored = server.client.results(slug)
    final = next(item for item in stored.items if item.id == result["submission_id"])
    return _Run(result["strategy"], competition, stored, final, check)


def _enter_guessers(server: Scratch, competition: Competition) -> None:
    """Honest teams for the attacker to overtake. On coin flips, they can only guess."""
    for number in range(1, _GUESSERS + 1):
        with Client(server.url, "") as team:
            team.token = team.join(competition.slug, f"honest-{number}").token
            team.submit(
                competition.slug,
                random.choices(competition.classes or [], k=competition.pool_size),
                order="pool",
            )


def _check(server: Scratch, slug: str, attacker: str, pace: int | None) -> _Check:
    def line() -> Standing:
        return next(each for each in server.client.leaderboard(slug) if each.team == attacker)

    before = line()
    progress(f"The attacker is in place {before.rank}. Checking the board on fresh rows…")
    time.sleep(_SECONDS_TO_LOOK if pace else 0)
    server.client.release(slug)
    return _Check(before, line())


def _report(runs: list[_Run], submissions: int) -> None:
    from trueboard.core.mechanisms.base import rounded_up

    say("\nNow on coin flips, where no model's true error is below 0.5. The attacker's final model:\n")
    print_table(
        ["mechanism", "strategy", "released", "test", "population", "max_gap", "margin"],
        (list(run.figures().values()) for run in runs),
    )
    exact, split, gaussian, checked = runs[: len(_MECHANISMS)]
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
    if checked.check:
        say(f"\n{_check_in_words(checked.check)}")


def _check_in_words(check: _Check) -> str:
    before, after = check
    place = "topped the board" if before.rank == 1 else f"took place {before.rank}"
    verdict = (
        "and marked it: it did not hold up, so it is now listed last, with no rank"
        if after.held_up is False
        else "which is too small a drop to mark at this size"
    )
    return (
        f"Under checked, the default, scores are exact and come at once, and the attacker {place} with an error of "
        f"{before.score:.3f}. A check then scored its entry at {after.checked_score:.3f} on fresh rows, {verdict}. "
        "There max_gap is that of live scores, and the margin covers only checked ones."
    )


def _keep_serving(server: Scratch, task_address: str, address: str) -> None:
    sys.stdout.flush()
    progress(f"\nSee the cheat caught at {task_address}")
    progress(f"Compare the mechanisms at {address}")
    progress(
        f"The admin token is in {admin_token_path(server.home)}. Ctrl-C stops the server and deletes its data."
    )
    with suppress(KeyboardInterrupt):
        server.process.wait()
