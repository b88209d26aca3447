"""The light client's ways of printing, for the host's commands."""

from trueboard_client.commands.output import (
    cell,
    describe,
    harmless,
    interval_in_words,
    print_json,
    print_table,
    progress,
    say,
)

__all__ = [
    "cell",
    "describe",
    "harmless",
    "interval_in_words",
    "print_json",
    "print_table",
    "progress",
    "say",
]
