"""The mechanisms that this process knows, and reading a host's choice of one."""

from typing import Annotated, Any, TypeVar

from pydantic import GetJsonSchemaHandler, PlainSerializer, PlainValidator

from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms.base import Spec

S = TypeVar("S", bound=type[Spec])

MECHANISMS: dict[str, type[Spec]] = {}
"""Those that a host chooses among."""
_ALL: dict[str, type[Spec]] = {}
DEFAULT_KIND = "checked"


def register(spec: S) -> S:
    kind = spec.__pydantic_fields__["kind"].default
    if kind in _ALL:
        raise ParameterError(f"There is a mechanism called {kind} already.")
    _ALL[kind] = spec
    if spec.needs_split:
        MECHANISMS[kind] = spec
    return spec


def spec_from(given: Any) -> Spec:
    """From a kind's name, or its parameters. Without `kind`, the default is meant if it has them all."""
    if isinstance(given, Spec):
        return given
    given = {"kind": given} if isinstance(given, str) else given
    if not isinstance(given, dict) or not given:
        raise ParameterError('must name a mechanism, such as {"kind": "exact"}')
    names = [str(name) for name in given if name != "kind"]
    fitting = _having(names) or _having(names[:1]) if names else []
    kind = given.get("kind") or (DEFAULT_KIND if DEFAULT_KIND in fitting else next(iter(fitting), None))
    if not isinstance(kind, str) or kind not in _ALL:
        raise ParameterError(f"kind must be one of {', '.join(map(repr, MECHANISMS))}", "unknown_mechanism")
    for name in names:
        if kind not in (owners := _having([name])) and owners:
            flag = name.replace("_", "-")
            raise ParameterError(f"--{flag} goes with --mechanism {' or '.join(owners)}, not {kind}")
    return _ALL[kind].model_validate({**given, "kind": kind})


def _having(names: list[str]) -> list[str]:
    return [kind for kind, spec in MECHANISMS.items() if set(names) <= set(spec.model_fields)]


class _AnyRegistered:
    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [handler(spec.__pydantic_core_schema__) for spec in _ALL.values()]}


MechanismSpec = Annotated[
    Spec, PlainValidator(spec_from), PlainSerializer(lambda spec: spec.model_dump()), _AnyRegistered()
]
