"""Commands that show exact results, and export tables."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from trueboard.cli import options
from trueboard.errors import Invalid
from trueboard_client.commands.output import print_json, print_table, progress, say
from trueboard_client.commands.saved import reader_client
from trueboard_client.models import Competition, Results

app = Typer()


@app.command()
def results(
    slugs: Annotated[list[str], Argument(help="One competition or several.")],
    peek: options.Peek = False,
    plot: Annotated[
        Path | None, Option(dir_okay=False, help="Save the picture, as .svg, .png or .pdf.")
    ] = None,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare released with held-back scores, side by side."""
    client = reader_client(url, home, slugs[0], None, admin_token)
    runs = [(client.competition(slug), client.results(slug, peek=peek)) for slug in slugs]
    if plot:
        save_plot(plot, runs)
    if as_json:
        return print_json(
            {"competitions": [_facts(competition) | dict(stored) for competition, stored in runs]}
        )
    print_table(
        [
            "competition",
            "mechanism",
            "submission",
            "released",
            "live+fresh",
            "held-back",
            "max_gap",
            "margin",
        ],
        (row for competition, stored in runs for row in _rows(competition, stored)),
    )
    for competition, stored in runs:
        if failed := [each.id for each in stored.items if each.metric_failed]:
            say(
                f"\n{competition.slug}: the metric failed on {len(failed):,} submissions, such as {failed[-1]}."
            )
        if caveat := _why_width_differs(competition):
            say(f"\n{competition.slug}: the margin does not bound max_gap, since {caveat}.")
        if stored.checked_gap is not None:
            say(f"Among checked scores, the largest gap (checked_gap) is {stored.checked_gap:.4f}.")
    return say(
        "\nmax_gap is the furthest that any released score lay from its held-back score. `trueboard "
        f"export {slugs[0]} results` has every row."
    )


def _facts(competition: Competition) -> dict[str, Any]:
    facts = {
        "slug": competition.slug,
        "mechanism": competition.mechanism["kind"],
        "metric": competition.metric,
    }
    return facts | competition.guarantee.model_dump(include={"width", "covers", "scale"})


def _why_width_differs(competition: Competition) -> str | None:
    if competition.guarantee.covers == "best_score":
        return "it covers only the best score"
    if competition.guarantee.covers == "checked_scores":
        return "it covers only checked scores"
    if competition.guarantee.width is not None and competition.width_units:
        return f"it is measured in {competition.width_units}"
    return None


def _rows(competition: Competition, stored: Results) -> list[list[Any]]:
    start, end = (
        [competition.slug, competition.mechanism["kind"]],
        [stored.max_gap, competition.guarantee.width],
    )
    if not stored.items:
        return [[*start, "none", None, None, None, *end]]
    best = (max if competition.higher_is_better else min)(stored.items, key=lambda item: item.test_score)
    shown = {best.id: ("best", best), stored.items[-1].id: ("last", stored.items[-1])}
    return [
        [*start, f"{why} ({item.id})", item.score, item.test_score, item.population_score, *end]
        for why, item in shown.values()
    ]


def require_plot_type(path: Path) -> None:
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise Invalid("The plot's name must end in .svg, .png or .pdf.")


def save_plot(path: Path, runs: list[tuple[Competition, Results]]) -> None:
    from trueboard.plots import Panel, comparison

    require_plot_type(path)
    panels = [
        Panel(each.title, each.metric, each.higher_is_better, stored.items, stored.max_gap)
        for each, stored in runs
    ]
    path.write_bytes(comparison(panels, path.suffix[1:].lower()))
    progress(f"Saved the plot as {path}")


@app.command()
def export(
    slug: options.Slug,
    table: Annotated[
        Literal["leaderboard", "final", "results", "teams", "grades", "acceptances", "attachments", "site"],
        Argument(
            help="leaderboard, final (the default), results, teams, grades, acceptances, attachments or site."
        ),
    ] = "final",
    gradebook: Annotated[
        Literal["canvas", "moodle"] | None,
        Option("--for", case_sensitive=False, help="With grades: the file that this gradebook imports."),
    ] = None,
    out: Annotated[Path | None, Option(help="Save it as this file, or the site in this folder.")] = None,
    peek: options.Peek = False,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
) -> None:
    """Print a table as CSV, or save the attachments or a static site. The host's tables have the roster's ids."""
    client = reader_client(url, home, slug, None, admin_token)
    if table == "site":
        if out is None:
            raise Invalid("Name the site's folder with --out.")
        say(f"Saved. Open {client.export_site(slug, out)}")
        return
    if table != "attachments":
        content = client.export(slug, table, peek=peek, gradebook=gradebook)
    elif out is None and sys.stdout.isatty():
        raise Invalid("The attachments come as a zip. Name its file with --out.")
    else:
        content = client.attachments(slug)
    (out.write_bytes if out else sys.stdout.buffer.write)(content)
