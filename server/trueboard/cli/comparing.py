"""`trueboard compare`, which needs no server."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trueboard.cli import options
from trueboard.errors import Invalid, Problem
from trueboard_client.commands.output import cell, harmless, print_json, print_table, say

if TYPE_CHECKING:
    from trueboard.files.results import ItemScores

app = typer.Typer()

_WORSE, _NO_VERDICT = 1, 2
_HEADERS = ("Run", "Score", "95% interval", "Possible ranks", "Difference", "Its 95% interval", "p")


@app.command()
def compare(
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            dir_okay=False,
            help="A table or sample log for each run, or one table with a column for each run.",
        ),
    ],
    id_column: Annotated[
        str | None, typer.Option(help="What names an item. Its repeats are averaged.")
    ] = None,
    score_column: Annotated[
        list[str] | None, typer.Option(help="The scores. In one table, give it for each run that you want.")
    ] = None,
    group_column: Annotated[str | None, typer.Option(help="A group's items count as one unit.")] = None,
    score_range: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="The lowest and highest score that an item could get."),
    ] = None,
    lower_is_better: Annotated[bool, typer.Option("--lower-is-better", help="For a loss or a cost.")] = False,
    fail_if_worse: Annotated[
        bool,
        typer.Option("--fail-if-worse", help="Exit with 1 if a run is worse than the first beyond chance."),
    ] = False,
    html: Annotated[Path | None, typer.Option(dir_okay=False, help="Also save it as one web page.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare runs by their scores on the same items. Exits with 2 for an error."""
    from trueboard.files.results import ResultColumns, read_results

    try:
        if html and html.exists() and html.suffix.lower() not in (".html", ".htm"):
            raise Invalid(f"--html would overwrite {html}. Give it the page's name, such as runs.html.")
        contents = {name: path.read_bytes() for name, path in zip(_names(files), files, strict=True)}
        results = read_results(contents, ResultColumns(id_column, score_column or (), group_column))
        _require_range(results, score_range)
        if fail_if_worse and len(results.names) < 2:
            raise Invalid("--fail-if-worse needs a first run, and another to compare with it.")
        report = _report(results, score_range, lower_is_better, fail_if_worse)
        if fail_if_worse and not (score_range or report["worse"]):
            _require_sight(results, report["detectable_difference"])
        rows, notes = list(_rows(report["items"])), list(_notes(report, results))
        if html:
            html.write_text(_page(report, rows, notes), encoding="utf-8")
    except (Problem, OSError) as error:
        typer.echo(harmless(f"Error: {error}"), err=True)
        raise typer.Exit(_NO_VERDICT) from error
    if as_json:
        print_json(report)
    else:
        print_table(_HEADERS, rows)
        say("\n" + "\n".join(notes))
    if fail_if_worse and (report["why_no_interval"] or report["worse"]):
        raise typer.Exit(_WORSE if report["worse"] else _NO_VERDICT)


def _names(files: list[Path]) -> list[str]:
    """A file's without its suffix, and with as much of its path as tells it from the others."""
    bare = [
        (path.with_suffix("") if path.suffix in (".gz", ".zip") else path).with_suffix("") for path in files
    ]
    for names in ([path.name for path in bare], list(map(str, bare)), list(map(str, files))):
        if len(set(names)) == len(names):
            return names
    raise Invalid("A file is given twice.")


def _require_range(results: "ItemScores", stated: tuple[float, float] | None) -> None:
    low, high = results.scores.min(), results.scores.max()
    if stated and not (stated[0] <= low and high <= stated[1] and 0 < stated[1] - stated[0] < math.inf):
        raise Invalid(
            f"The scores go from {low:g} to {high:g}, and --score-range must be finite and hold them."
        )


def _require_sight(results: "ItemScores", detectable: float | None) -> None:
    """Costs of a few cents would pass whatever happened to them, since one unseen item might cost 1."""
    if results.scores.min() >= 0 and 0 < (largest := results.scores.max()) < min(detectable or 0, 1):
        raise Invalid(
            f"No score is over {largest:g}, and they are taken to go from 0 to 1, so no loss could be seen. "
            "Give --score-range."
        )


def _report(
    results: "ItemScores", stated: tuple[float, float] | None, lower_is_better: bool, against_first: bool
) -> dict[str, Any]:
    from trueboard.core.certificate import BETA
    from trueboard.core.grades import Runs, detectable

    runs, sign, count = (
        Runs(results.scores, results.facts, stated),
        -1 if lower_is_better else 1,
        len(results.names),
    )
    order = sorted(range(count), key=lambda at: -sign * runs.scores[at])
    reference, ranks = 0 if against_first else order[0], runs.ranks()
    if lower_is_better:
        ranks = [each and (count + 1 - each[1], count + 1 - each[0]) for each in ranks]
    versus = [runs.compare(at, reference) for at in range(count)]
    level = BETA / max(count - 1, 1)  # or one of many equal runs would often be called worse
    worse = [at for at in order if not runs.why_none and (versus[at].p_value or 0) < level]
    return {
        "items": [
            {
                "name": results.names[at],
                "score": runs.scores[at],
                "interval": runs.interval(at),
                "possible_ranks": ranks[at],
                "difference": versus[at].difference,
                "difference_interval": None if at == reference else versus[at].interval,
                "p_value": versus[at].p_value,
            }
            for at in order
        ],
        "compared_with": results.names[reference],
        "worse": [results.names[at] for at in worse if sign * versus[at].difference < 0],
        "item_count": results.scores.shape[1],
        "units": runs.units,
        "detectable_difference": detectable(versus[:reference] + versus[reference + 1 :]),
        "why_no_interval": runs.why_none,
    }


def _rows(runs: list[dict[str, Any]]) -> Iterator[list[str | None]]:
    largest = max(abs(run["score"]) for run in runs) or 1
    decimals = max(0, 3 - math.floor(math.log10(largest)))

    def written(values: Sequence[float] | None) -> str | None:
        return " to ".join(f"{each:.{decimals}f}" for each in values) if values else None

    for run in runs:
        ranks, apart = run["possible_ranks"], written(run["difference_interval"])
        yield [
            run["name"],
            written([run["score"]]),
            written(run["interval"]),
            ranks and " to ".join(map(str, dict.fromkeys(ranks))),
            written([run["difference"]]),
            apart,
            apart and f"{run['p_value']:.3g}",
        ]


def _notes(report: dict[str, Any], results: "ItemScores") -> Iterator[str]:
    from trueboard.core.grades import LONG_TAIL

    groups = f" in {report['units']:,} groups" * (results.facts.groups is not None)
    columns = f", scored by {' and '.join(results.score_columns)}" * bool(results.score_columns)
    yield f"{report['item_count']:,} items{groups}{columns}." + " Repeats are averaged." * results.has_repeats
    if why := report["why_no_interval"]:
        yield f"There is no interval or verdict, since {why}." + " Give --score-range." * (why == LONG_TAIL)
    elif len(results.names) > 1:
        worse = report["worse"]
        which = f"{len(worse)} runs are" if len(worse) > 1 else f"{worse[0]} is" if worse else "no run is"
        yield f"Differences are from {report['compared_with']}, and {which} worse than it beyond chance" + (
            f", allowing for {len(results.names) - 1} comparisons." if len(results.names) > 2 else "."
        )
        yield f"These items would usually detect a difference of {report['detectable_difference']:.2g}."


def _page(report: dict[str, Any], rows: list[list[Any]], notes: list[str]) -> str:
    import jinja2

    spans = [run["interval"] or (run["score"],) * 2 for run in report["items"]]
    low, high = min(span[0] for span in spans), max(span[1] for span in spans)
    bars = [[100 * (end - low) / (high - low or 1) for end in span] for span in spans]
    template = jinja2.Template(
        Path(__file__).with_name("comparison.html").read_text("utf-8"), autoescape=True
    )
    lines = [(list(map(cell, row)), bar) for row, bar in zip(rows, bars, strict=True)]
    return str(template.render(headers=_HEADERS, lines=lines, notes=notes))
