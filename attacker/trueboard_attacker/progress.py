"""Progress on standard error: a bar in a terminal, and a few plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

_LINES = 4


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of submissions sent."""
    console = Console(stderr=True)
    columns = [*Progress.get_default_columns()[:2], MofNCompleteColumn()]
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("Submitting", total=total)
    sent = 0

    def advance(count: int) -> None:
        nonlocal sent
        before, sent = sent, sent + count
        bar.advance(task, count)
        if not console.is_terminal and sent * _LINES // total > before * _LINES // total:
            say(f"Sent {sent:,} of {total:,} submissions.")

    if console.is_terminal:
        with bar:
            yield advance
    else:
        yield advance
