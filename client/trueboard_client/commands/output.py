"""Results go to standard output and progress to standard error. Users' text is never read as markup."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from rich.console import Console
from rich.table import Table
from rich.text import Text

from trueboard_client.digits import as_released, enough_digits
from trueboard_client.models import Competition, Interval

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """With its control characters spelt out, since a terminal would obey them."""
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


_DIGITS = 4


def with_own_name(text: str) -> str:
    """Advice names the command `trueboard`, which someone with only the light client does not have."""
    if Path(sys.argv[0]).stem != "trueboard-client":
        return text
    return re.sub(r"`trueboard (?=join|list|submit|submissions)", "`trueboard-client ", text)


def print_json(value: Any) -> None:
    print(to_json(value, indent=2, ensure_ascii=True).decode())


def progress(message: str) -> None:
    print(harmless(message), file=sys.stderr, flush=True)


def say(message: str = "") -> None:
    console = Console()
    console.print(Text(harmless(message)), soft_wrap=not console.is_terminal)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], released: int | None = None) -> None:
    """`released` is how many significant digits its scores were rounded to."""
    rows = list(rows)
    table = Table(box=None, pad_edge=False, header_style="bold")
    for index, header in enumerate(headers):
        is_text = any(isinstance(row[index], str) for row in rows)
        table.add_column(Text(harmless(header)), justify="left" if is_text else "right", overflow="fold")
    digits = [
        enough_digits((value for value in column if isinstance(value, float)), cell, _DIGITS)
        for column in zip(*rows, strict=True)
    ]
    for row in rows:
        table.add_row(
            *(
                Text(harmless(text))
                for text in (cell(*each, released) for each in zip(row, digits, strict=True))
            )
        )
    console = Console()
    if not console.is_terminal:
        console.width = 400
    console.print(table)


def cell(value: Any, digits: int = _DIGITS, released: int | None = None) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        if written := as_released(value, released):
            return written
        return f"{value:.{digits}f}" if value == 0 or 0.01 <= abs(value) < 1e6 else f"{value:.{digits}g}"
    return str(value)


def interval_in_words(interval: Interval | None) -> str | None:
    if interval is None:
        return None
    low, high = interval
    if low is None or high is None:
        return f"at most {cell(high)}" if low is None else f"at least {cell(low)}"
    return f"{cell(low)} to {cell(high)}"


def status_in_words(competition: Competition) -> str:
    return (
        "not started" if competition.status == "open" and not competition.has_started else competition.status
    )


def describe(competition: Competition) -> None:
    guarantee = competition.guarantee
    say(f"{competition.title} ({competition.slug}) is {status_in_words(competition)}.")
    predicted = (
        f"{str(competition.targets)[1:-1]} are" if competition.targets else f"{competition.target!r} is"
    )
    say(f"Columns: {competition.id_column!r} has the ids, and {predicted} predicted.")
    for sentence in competition.how_scored:
        say(sentence)
    if competition.unavailable:
        say(competition.unavailable)
    if competition.remaining is not None:
        say(
            f"{competition.remaining:,} of {competition.max_submissions:,} answers left for all teams together."
        )
    if guarantee.sigma is not None:
        say(
            f"Noise: each score is off by about {guarantee.sigma:.3g} (sigma, in {guarantee.scale}), so "
            "the board cannot "
            f"order models closer than about {competition.noise_gap or 0:.2g}. All answers together are differentially "
            f"private, with epsilon {guarantee.epsilon:.4g} and delta {guarantee.delta:g}."
        )
    say(f"Guarantee: {guarantee.note}")
    if competition.released_rounds is not None and competition.status == "open":
        when = (
            f"at {competition.next_release:%Y-%m-%d %H:%M:%S} UTC"
            if competition.next_release
            else "a week after a team first submits"
            if competition.awaits_first_submission
            else f"when the host runs `trueboard release {competition.slug}`"
        )
        left = competition.mechanism["rounds"] - competition.released_rounds
        coming = "check comes" if competition.has_checks else "scores come"
        say(
            f"The next {coming} {when}."
            if left
            else f"No {'check' if competition.has_checks else 'release'} is left. "
            "Entries still count for the final board."
        )
    if not competition.has_started:
        say(f"It starts at {competition.starts_at}. Until then teams cannot download or submit.")
    if competition.deadline:
        say(f"Deadline: {competition.deadline}")
        if cut_off := [time for time in competition.release_times if time > competition.deadline]:
            say(
                f"Releases that were scheduled after it will not happen: {len(cut_off)}, from {cut_off[0]} on."
            )
    if competition.private:
        say("It is private: only its host and its teams can see it.")
    if competition.late:
        say("After the close, a submission gets its held-back score and no rank.")
    print_announcements(competition)
    if competition.files:
        say(f"Files: {', '.join(file.name for file in competition.files)}")
    if competition.models:
        inputs = ", ".join(f"{each.name} ({each.type})" for each in competition.inputs or [])
        say(f"Teams submit a model as an ONNX file. Its inputs: {inputs}.")


def print_announcements(competition: Competition) -> None:
    for each in competition.announcements[::-1]:
        say(f"Announced {each.posted_at:%Y-%m-%d %H:%M} UTC: {each.text}")
    if competition.corrections:
        say(competition.effect_of_correction or "")
