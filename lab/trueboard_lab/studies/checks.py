"""What `checked` costs honest teams, and what it leaves to a cheat."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from trueboard_lab.checks import Sizes, cheats, honest, real
from trueboard_lab.duel import chosen
from trueboard_lab.report import Report, Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tables = dict[str, list[Row]]

_NOTES = {
    "ranking": "ranking: Kendall's tau between the board and the true errors, with a check at each fifth of the time.",
    "attacks": (
        "attacks: means. Each starts from a model with error 0.10, has an account for each submission unless it "
        "says otherwise, and ends before the first check. The last check is the close. honest marked counts the "
        "honest teams beside it, and the next column those that a comparison with the field would have marked."
    ),
    "detection": "detection: the cheat mends only its surest rows, and enters from a new account.",
    "honest": f"honest: each field of models serves {honest.SPLITS_OF_A_FIELD} competitions, each with a new split.",
    "real": "real: the models are trained once, on the rows that are not hidden. Each competition has a new split.",
}


COLUMNS = {
    "ranking": {
        "Teams ranked": "{among} of {teams}",
        "Live and fresh rows": "{test_size}",
        "Live at first": "{live_fraction:.0%}",
        "Competitions": "{competitions}",
        "τ over time, `exact`": "{exact_over_time:.3f}",
        "τ over time, `checked`": "{checked_over_time:.3f}",
        "τ at the end, `exact`": "{exact_at_end:.3f}",
        "τ at the end, `checked`": "{checked_at_end:.3f}",
    },
    "attacks": {
        "Attack": "{attack}",
        "Live gain": "{live_gain:z.3f}",
        "Live gain after the last check": "{gain_after_the_checks:z.3f}",
        "Checked gain (largest)": "{checked_gain:z.3f} ({largest_checked_gain:z.3f})",
        "Marked at the first check": "{marked_at_first_check:.1%}",
        "Marked by the close": "{ever_marked:.1%}",
        "An interval was wrong": "{certificate_failed:.1%}",
        "Honest teams marked (if compared with the field)": "{honest_marked:.3g} ({if_compared_with_the_field:.3g})",
    },
    "detection": {
        "A careful cheat's live gain": "{live_gain:.2f}",
        "Cheats that reached it": "{cheats_that_reached_it}",
        "Marked at the first check": "{marked:.1%}",
    },
    "false_marks": {
        "The teams submit": "{field}",
        "Teams": "{teams}",
        "Submissions from each": "{submissions_each}",
        "Competitions with a false mark": "{competitions_with_a_mark} of {competitions}",
    },
    "possible_ranks": {
        "Board": "{board}",
        "Possible ranks that held the true rank": "{coverage:.2%}",
        "Teams that could be first, on average": "{could_be_first:.1f}",
        "At most": "{most_could_be_first}",
    },
}


def run(
    rng: np.random.Generator,
    test_size: Annotated[int, typer.Option(min=100)] = 10_000,
    heldback_size: Annotated[int, typer.Option(min=100)] = 10_000,
    teams: Annotated[int, typer.Option(min=2, help="Honest teams.")] = 200,
    submissions: Annotated[
        int, typer.Option(min=2, help="For the teams, and again for the attacker.")
    ] = 2000,
    trials: Annotated[int, typer.Option(min=1, help="For ranking, attacks and detection.")] = 3,
    competitions: Annotated[int, typer.Option(min=1, help="For honest and real.")] = 20,
    data: Annotated[
        Path | None, typer.Option(help="A labelled CSV, such as adult, for the part real.")
    ] = None,
    target: Annotated[str, typer.Option(help="Its column of two classes.")] = "income",
    part: Annotated[list[str] | None, typer.Option(help=f"Only: {', '.join(_NOTES)}.")] = None,
) -> Report:
    """Checked scores: the honest ranking, attacks, the cheats that are marked, and false marks."""
    if submissions < teams:
        raise ValueError(f"{teams:,} teams need at least as many submissions.")
    wanted = chosen(part, _NOTES, "part")
    if data is None and part and "real" in part:
        raise ValueError("The part real needs --data.")
    sizes = Sizes(test_size, heldback_size, teams, submissions)
    # Each part has its own stream, so it gives the same figures alone as among the others.
    streams = dict(zip(_NOTES, rng.spawn(len(_NOTES)), strict=True))
    parts: dict[str, Callable[[np.random.Generator], Tables]] = {
        # This comes first, so that a fault in the file is named at once.
        "real": lambda own: real.compete(own, sizes, competitions, data, target) if data else {},
        "ranking": lambda own: honest.rank(own, sizes, trials),
        "attacks": lambda own: cheats.attack(own, sizes, trials),
        "detection": lambda own: cheats.detect(own, sizes, trials),
        "honest": lambda own: honest.compete(own, sizes, competitions),
    }
    found = {name: measure(streams[name]) for name, measure in parts.items() if name in wanted}
    tables: Tables = {}
    for name in wanted:
        for title, rows in found[name].items():
            tables.setdefault(title, []).extend(rows)
    parameters = {"test_size": test_size, "heldback_size": heldback_size, "teams": teams}
    parameters |= {"submissions": submissions, "trials": trials, "competitions": competitions}
    notes = [_NOTES[name] for name in wanted if found[name]]
    return Report(parameters, tables, lambda figure: _draw(figure, tables), notes)


def _draw(figure: "Figure", tables: Tables) -> None:
    panels = {
        "attacks": ("attack", ("live_gain", "checked_gain"), "What each attack gains"),
        "detection": ("live_gain", ("marked",), "Cheats marked at the first check, by their live gain"),
        "ranking": ("teams", ("exact_over_time", "checked_over_time"), "τ over time, by the number of teams"),
        "false_marks": ("field", ("competitions", "competitions_with_a_mark"), "Honest competitions"),
    }
    shown = [name for name in panels if name in tables][:2]
    for axes, name in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        label, columns, title = panels[name]
        places, height = np.arange(len(tables[name])), 0.8 / len(columns)
        for at, column in enumerate(columns):
            values = [row[column] or 0 for row in tables[name]]
            axes.barh(places + at * height, values, height, align="edge", label=column.replace("_", " "))
        axes.set_yticks(places + 0.4, [str(row[label]) for row in tables[name]])
        axes.invert_yaxis()
        axes.set_title(title, fontsize=10)
        axes.legend()
