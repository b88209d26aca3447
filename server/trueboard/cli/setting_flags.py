"""Flags that are read from the declaration of the settings.

The declaration imports SciPy, so a command reads it only when that command is run.
"""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer
from typer.core import TyperCommand
from typer.main import get_command

from trueboard.errors import Invalid

if TYPE_CHECKING:
    from trueboard.declaring import Declared

FIRST = "What most hosts need"


class WithSettings(TyperCommand):
    """A command with a flag for each of `settings`. It finds those that were given in `context.obj`."""

    def settings(self) -> "list[Declared]":
        raise NotImplementedError

    @property
    def params(self) -> list[Any]:
        return self._params

    @params.setter
    def params(self, params: list[Any]) -> None:
        # It is set first to the function's own, and after that only to a whole list.
        vars(self)["_params" if "_own" in vars(self) else "_own"] = params

    @cached_property
    def _params(self) -> list[Any]:
        return [*vars(self)["_own"], *_options(self.settings())]

    def invoke(self, ctx: Any) -> Any:
        typed = {each.name: _read(each, ctx.params.pop(each.name)) for each in self.settings()}
        ctx.obj = {name: value for name, value in typed.items() if value is not None}
        return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for each in self.get_params(ctx):
            usual = "Arguments" if each.param_type_name == "argument" else "Options"
            sections[vars(each)["rich_help_panel"] or usual].append(each.get_help_record(ctx))
        for heading in sorted(
            sections, key=lambda name: (name not in ("Arguments", FIRST), name == "Options")
        ):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])


def _options(settings: "list[Declared]") -> list[Any]:
    def command() -> None: ...

    parameters = [
        Parameter(each.name, Parameter.KEYWORD_ONLY, default=None, annotation=_annotation(each))
        for each in settings
    ]
    vars(command)["__signature__"] = Signature(parameters)
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    app = Typer(add_completion=False)
    app.command()(command)
    return get_command(app).params


def _annotation(setting: "Declared") -> Any:
    kind: Any = setting.type if setting.type in (bool, int, float) else str
    flags = [f"{flag}/--no-{flag[2:]}" if kind is bool else flag for flag in setting.flags]
    is_repeated = setting.is_list and not setting.about.has_commas
    option = Option(
        *flags,
        help=" ".join(_help(setting)),
        rich_help_panel=FIRST if setting.about.first else setting.section or None,
    )
    return Annotated[(list[kind] if is_repeated else kind) | None, option]


def _help(setting: "Declared") -> Iterator[str]:
    yield setting.about.help
    if setting.choices and setting.type is not bool:
        yield f"One of {', '.join(setting.choices)}."
    if setting.is_time:
        yield "Give the UTC offset, as in 2030-01-31T17:00+01:00."
    if setting.is_list:
        yield "Separated by commas." if setting.about.has_commas else "Repeatable."


def _read(setting: "Declared", typed: Any) -> Any:
    if not setting.is_list:
        return typed
    if typed and setting.about.has_commas:
        return next(csv.reader([",".join(typed.splitlines())], skipinitialspace=True))
    return list(typed) if typed else None


def with_flags(settings: "list[Declared]") -> "list[Declared]":
    """One flag, --target, stands for both `target` and `targets`."""
    return [
        replace(each, about=replace(each.about, first=True)) if each.name == "targets" else each
        for each in settings
        if each.flags
    ]


def creation_flags() -> "list[Declared]":
    """The synthetic sizes and the mechanisms' parameters have a flag each, beside the other settings."""
    from trueboard.competition_settings import SETTINGS, Synthetic
    from trueboard.core.mechanisms import MECHANISMS
    from trueboard.declaring import declared

    found = []
    for each in with_flags(SETTINGS):
        if each.name == "synthetic":
            found += [replace(size, section=each.section) for size in declared(Synthetic)]
        elif each.name == "mechanism":
            found.append(replace(each, about=replace(each.about, choices=dict.fromkeys(MECHANISMS, ""))))
            found += [replace(parameter, section=each.section) for parameter in _mechanism_parameters()]
        else:
            found.append(each)
    return found


def _mechanism_parameters() -> "list[Declared]":
    """Of the mechanisms that are built in. A plug-in's are given with --parameter."""
    from trueboard.core.mechanisms import MECHANISMS
    from trueboard.declaring import declared

    owners: dict[str, dict[str, Declared]] = defaultdict(dict)
    for kind, spec in MECHANISMS.items():
        for each in declared(spec) if spec.__module__.startswith("trueboard.") else ():
            owners[each.name][kind] = each
    del owners["kind"]
    return [_explained(shared) for shared in owners.values()]


def _explained(owners: "dict[str, Declared]") -> "Declared":
    def meaning(each: "Declared") -> str:
        default = "" if each.default is None else f" Default: {each.default}."
        return f"{each.about.label}. {each.about.help}".strip() + default

    text = " ".join(f"For {kind}: {meaning(each)}" for kind, each in owners.items())
    first = next(iter(owners.values()))
    return replace(first, about=replace(first.about, help=text))


def nested(flat: dict[str, Any], parameters: list[str]) -> dict[str, Any]:
    """`creation_flags`' values as the API takes them. `parameters` are further ones, each NAME=VALUE."""
    from trueboard.competition_settings import Synthetic

    if not all("=" in each for each in parameters):
        raise Invalid("Write --parameter as NAME=VALUE.")
    settings = dict(flat)

    def taken(names: Iterable[str]) -> dict[str, Any]:
        return {name: settings.pop(name) for name in names if name in settings}

    mechanism = {"kind": settings.pop("mechanism")} if "mechanism" in settings else {}
    mechanism |= taken(each.name for each in _mechanism_parameters())
    mechanism |= dict(each.split("=", 1) for each in parameters)
    groups = {"mechanism": mechanism, "synthetic": taken(Synthetic.model_fields)}
    return settings | {name: group for name, group in groups.items() if group}
