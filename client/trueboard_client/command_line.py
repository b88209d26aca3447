"""How each of the project's commands starts. It lies here because the attacker may import only the client."""

import copy
import io
import sys
from typing import Any

import typer


def run(app: typer.Typer, name: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has an encoding that lacks most letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    command = typer.main.get_command(app)
    if flag := _contradicted_flag(command, sys.argv[1:]):
        print(f"Error: {flag} is given more than once, with different values. Keep one.", file=sys.stderr)
        sys.exit(2)
    command(prog_name=name)


def _contradicted_flag(command: Any, arguments: list[str]) -> str | None:
    """The parser would keep the last value without a word, so a copy of it is asked to keep them all."""
    probe = copy.copy(command)
    probe.params = [copy.copy(each) for each in command.params]
    single = [each for each in probe.params if each.param_type_name == "option" and not each.multiple]
    for option in single:
        option.multiple = True
    context = probe.context_class(probe, resilient_parsing=True)
    given, rest, _ = probe.make_parser(context).parse_args(list(arguments))
    for option in single:
        if len(set(given.get(option.name, ()))) > 1:
            return str(option.opts[0])
    subcommands = getattr(command, "commands", {})
    return _contradicted_flag(subcommands[rest[0]], rest[1:]) if rest and rest[0] in subcommands else None
