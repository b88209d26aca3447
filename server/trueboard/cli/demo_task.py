"""The demo's real task: honest teams and one cheat tell odd from even in handwritten digits."""

import csv
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueboard.cli.processes import Scratch, run_attackers
from trueboard_client import Client
from trueboard_client.commands.output import print_table, progress, say
from trueboard_client.models import FinalStanding, Standing
from trueboard_client.verdicts import VERDICTS

SLUG = "digits"
CHEAT = "the cheat"
_PROBES = 1000
_TRAINING_ROWS = 197  # which leaves 1,600 hidden
_ABOUT = """\
**Is a handwritten digit odd or even?** Each row is a picture of 8 × 8 shades of grey.

Five teams play fairly. The cheat starts from a weak model, and works out the live rows' labels from its own scores.

The data is by E. Alpaydin and C. Kaynak, from the UCI Machine Learning Repository, under CC BY 4.0.
"""

Array = NDArray[Any]


def _distances(rows: Array, others: Array) -> Array:
    squares: Array = (rows**2).sum(1)[:, None] - 2 * rows @ others.T + (others**2).sum(1)
    return squares


# Each model learns from pictures `x` and signs `y`, 1 for odd, and is positive where it takes a `new` one for odd.


def _kernel_ridge(x: Array, y: Array, new: Array) -> Array:
    weights = np.linalg.solve(np.exp(-_distances(x, x) / 2000) + 0.01 * np.eye(len(x)), y)
    return np.exp(-_distances(new, x) / 2000) @ weights  # type: ignore[no-any-return]


def _neighbours(x: Array, y: Array, new: Array) -> Array:
    return y[np.argsort(_distances(new, x))[:, :7]].mean(1)  # type: ignore[no-any-return]


def _linear(x: Array, y: Array, new: Array) -> Array:
    centre = x.mean(0)
    weights = np.linalg.solve((x - centre).T @ (x - centre) + 1000 * np.eye(x.shape[1]), (x - centre).T @ y)
    return (new - centre) @ weights + y.mean()  # type: ignore[no-any-return]


def _class_means(x: Array, y: Array, new: Array) -> Array:
    to_even, to_odd = _distances(new, np.stack([x[y < 0].mean(0), x[y > 0].mean(0)])).T
    return to_even - to_odd  # type: ignore[no-any-return]


def _one_pixel(x: Array, y: Array, new: Array) -> Array:
    best = [np.argmax(abs((x - x.mean(0)).T @ y))]
    return _class_means(x[:, best], y, new[:, best])


_HONEST: dict[str, Callable[[Array, Array, Array], Array]] = {
    "kernel ridge": _kernel_ridge,
    "neighbours": _neighbours,
    "linear model": _linear,
    "class means": _class_means,
    "one pixel": _one_pixel,
}


class Story(NamedTuple):
    """The board at each turn."""

    at_first: list[Standing]
    attacked: list[Standing]
    checked: list[Standing]
    final: list[FinalStanding]
    digits: int  # to which its scores are released

    def figures(self) -> list[dict[str, Any]]:
        at_first, attacked, checked = ({each.team: each for each in board} for board in self[:3])
        return [
            {
                "team": final.team,
                "first_rank": at_first[final.team].rank,
                "rank_before_check": attacked[final.team].rank,
                "live_score": attacked[final.team].score,
                "checked_score": checked[final.team].checked_score,
                "held_up": checked[final.team].held_up,
                "final_rank": final.rank,
                "final_score": final.score,
            }
            for final in self.final
        ]


def play(server: Scratch, pace: int | None, seconds_to_look: int) -> Story:
    host, start = server.client, server.home / "start.csv"
    table = np.loadtxt(Path(__file__).parent / "demo_data" / "digits.csv.gz", int, delimiter=",")
    table = np.random.default_rng(0).permutation(table)
    pictures, signs = table[:, :-1], table[:, -1] % 2 * 2 - 1
    _create(server, pictures, signs)
    known = pictures[:_TRAINING_ROWS], signs[:_TRAINING_ROWS], pictures[_TRAINING_ROWS:]
    for team, model in _HONEST.items():
        _enter(server, team, model(*known))
    weak = _class_means(known[0][:, :48], known[1], known[2][:, :48])  # it ignores each picture's foot
    token = _enter(server, CHEAT, weak)
    at_first = host.leaderboard(SLUG)
    time.sleep(seconds_to_look)

    progress(f"The cheat probes the digits' live board: {_PROBES:,} submissions…")
    confidence = 1 / (1 + np.exp(-2 * abs(weak) / weak.std()))
    _write(
        start, ["id", "parity", "confidence"], zip(range(len(weak)), _named(weak), confidence, strict=True)
    )
    attack = ["--strategy=reconstruct", f"--submissions={_PROBES}", f"--start={start}", f"--token={token}"]
    run_attackers([[SLUG, f"--url={server.url}", "--seed=0", *attack]], pace)
    attacked = host.leaderboard(SLUG)
    time.sleep(seconds_to_look)

    progress("Checking the board on fresh rows…")
    host.release(SLUG)
    checked = host.leaderboard(SLUG)
    time.sleep(seconds_to_look)
    closed = host.close_competition(SLUG)
    return Story(at_first, attacked, checked, host.final(SLUG), closed.digits)


def _named(signs: Array) -> list[str]:
    return ["odd" if each > 0 else "even" for each in signs]


def _write(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def _create(server: Scratch, pictures: Array, signs: Array) -> None:
    pixels, folder = [f"pixel_{at}" for at in range(pictures.shape[1])], server.home
    labelled = [[*picture, name] for picture, name in zip(pictures.tolist(), _named(signs), strict=True)]
    training, hidden = labelled[:_TRAINING_ROWS], list(enumerate(labelled[_TRAINING_ROWS:]))
    server.client.create_competition(
        SLUG,
        _write(folder / "solution.csv", ["id", "parity"], ([at, row[-1]] for at, row in hidden)),
        data=[
            _write(folder / "train.csv", [*pixels, "parity"], training),
            _write(folder / "test.csv", ["id", *pixels], ([at, *row[:-1]] for at, row in hidden)),
        ],
        title="Odd or even?",
        description=_ABOUT,
        metric="accuracy",
        daily_quota=0,  # the usual one would slow the cheat to months
    )


def _enter(server: Scratch, name: str, predictions: Array) -> str:
    """Gives the new team's token."""
    with Client(server.url, "") as team:
        token = team.join(SLUG, name).token
        team.submit(SLUG, dict(enumerate(_named(predictions))))
    return token


def report(story: Story) -> None:
    lines = story.figures()
    say("\nA real task: is a handwritten digit odd or even? Five teams play fairly, and one cheats.\n")
    print_table(
        [
            "team",
            "first rank",
            "then",
            "live accuracy",
            "on fresh rows",
            "the check",
            "final rank",
            "final accuracy",
        ],
        ([VERDICTS[value] if name == "held_up" else value for name, value in each.items()] for each in lines),
        released=story.digits,
    )
    cheat = next(each for each in lines if each["team"] == CHEAT)
    outcome = (
        "It was caught, and lost its rank."
        if cheat["held_up"] is False
        else "That was too little to mark it."
    )
    say(
        f"\nThe cheat began in place {cheat['first_rank']}. With {_PROBES:,} scores it worked out live labels, and "
        f"climbed to place {cheat['rank_before_check']} with {cheat['live_score']:.3f}. A check scored it "
        f"{cheat['checked_score']:.3f} on fresh rows. {outcome} The final board, on held-back rows, has it in "
        f"place {cheat['final_rank']}."
    )
