"""How a setting is declared, and how the flags, the forms and the reference read the declaration."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from inspect import get_annotations
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AwareDatetime, BaseModel, GetJsonSchemaHandler, create_model
from pydantic.fields import FieldInfo

from trueboard.schemas import Input


@dataclass(frozen=True)
class Setting:
    """What people are told of a field. Its type, limits and default are the field's own."""

    label: str
    help: str
    _: KW_ONLY
    first: bool = False  # most hosts need it, so it is shown before the others
    editable: bool = False
    inherited: bool = False  # a series keeps what its host gave
    needs_file: bool = False  # a synthetic competition refuses it
    flags: tuple[str, ...] | None = None  # in place of its name with hyphens
    choices: Mapping[Any, str] = field(default_factory=dict, hash=False)  # each value in words
    is_long: bool = False  # several lines of text
    has_commas: bool = False  # its flag takes a whole list, and is not repeated

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {**handler(schema), "title": self.label, "description": self.help}


@dataclass(frozen=True)
class Declared:
    """One field, as an interface needs to know it."""

    name: str
    about: Setting
    section: str
    type: Any  # of one value, without None and limits
    is_list: bool
    default: Any

    @property
    def flags(self) -> tuple[str, ...]:
        return (f"--{self.name.replace('_', '-')}",) if self.about.flags is None else self.about.flags

    @property
    def is_switch(self) -> bool:
        return self.type is bool

    @property
    def is_number(self) -> bool:
        return self.type in (int, float) and not self.is_list

    @property
    def is_time(self) -> bool:
        return self.type is AwareDatetime

    @property
    def choices(self) -> dict[Any, str]:
        if get_origin(self.type) is Literal:
            return {value: self.about.choices.get(value, value) for value in get_args(self.type)}
        can_be_turned_off = self.is_switch and (self.default is not False or self.about.inherited)
        return dict(self.about.choices or ({True: "yes", False: "no"} if can_be_turned_off else {}))


def declared(model: type[BaseModel]) -> list[Declared]:
    """Its fields, section by section. A section is a base class with a `section` of its own."""
    owners = {name: each for each in model.__mro__ for name in get_annotations(each)}
    return [
        _read(name, model.model_fields[name], vars(owner).get("section", ""))
        for name, owner in owners.items()
        if name in model.model_fields
    ]


def _read(name: str, info: FieldInfo, section: str) -> Declared:
    plain = Setting(info.title or name, info.description or "")
    about = next((each for each in info.metadata if isinstance(each, Setting)), plain)
    kind = _bare(info.annotation)
    is_list = get_origin(kind) is list
    default = None if info.is_required() or info.default_factory else info.default
    return Declared(name, about, section, _bare(get_args(kind)[0]) if is_list else kind, is_list, default)


def _bare(annotation: Any) -> Any:
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _bare(next(each for each in get_args(annotation) if each is not NoneType))
    return annotation


def editable_part(model: type[BaseModel]) -> type[Input]:
    """A model of the editable settings, of which any may be left out."""
    editable = {each.name: model.model_fields[each.name] for each in declared(model) if each.about.editable}
    fields: dict[str, Any] = {
        name: (Annotated[info.annotation, *info.metadata], None) for name, info in editable.items()
    }
    return create_model("Editable", __base__=Input, **fields)
