"""Nothing that a program can rely on is left out of the manual."""

import inspect
import re
import runpy
import typing

import pytest

import trueboard
import trueboard_client
from tests.test_docs import PAGES, ROOT, SOURCE
from trueboard.app import create_app
from trueboard.competition_settings import CompetitionEdit, NewCompetition
from trueboard.planning.service import Question
from trueboard_client import Client, keywords

API = (ROOT / "docs/reference/api.md").read_text()
WRITERS = runpy.run_path(str(ROOT / "scripts/write-commands"))["WRITERS"]
METHODS = {name: each for name, each in inspect.getmembers(Client, inspect.isfunction) if name[0] != "_"}


@pytest.mark.parametrize("path", WRITERS)
def test_what_is_generated_is_current_and_gives_every_meaning(path):
    text = WRITERS[path]()
    assert text == (ROOT / path).read_text(), "Run scripts/write-commands."
    assert re.findall(r".*\|  \|", text) == []


def test_every_route_is_documented():
    def shape(path):
        return re.sub(r"\{.*?\}", "{}", path.removeprefix("/api/v1").replace("/competitions/{slug}", "…"))

    documented = {
        (method, shape(path)) for method, path in re.findall(r"`(GET|POST|PUT|PATCH|DELETE) ([^`?]+)", API)
    }
    routes = {
        (method.upper(), shape(path))
        for path, item in create_app().openapi()["paths"].items()
        for method in item
    }
    assert routes == documented


def test_every_error_code_is_documented():
    raised = re.findall(
        r"(?:Conflict|Forbidden|TooMany|Invalid|Unavailable)\((?:[^()]|\([^()]*\))*?,\s*\"([a-z_]+)\"", SOURCE
    )
    codes = {*raised, *re.findall(r"\bcode = (?:\d+, )?\"([a-z_]+)\"", SOURCE)}
    assert len(codes) > 25
    assert {code for code in codes if f"`{code}`" not in API} == set()


def test_every_exported_name_and_method_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    names = [*trueboard.__all__, *trueboard_client.__all__]
    assert [name for name in names if not re.search(rf"[`.]{name}[`(]", manual)] == []
    assert [name for name in METHODS if f"`{name}`" not in API] == []


@pytest.mark.parametrize("name", METHODS)
def test_every_method_of_the_client_has_a_docstring_and_typed_keywords(name):
    hints = typing.get_type_hints(METHODS[name])
    assert METHODS[name].__doc__
    for parameter in list(inspect.signature(METHODS[name]).parameters.values())[1:]:
        assert hints[parameter.name] is not typing.Any or parameter.kind != parameter.VAR_KEYWORD


def test_the_clients_keywords_are_the_servers():
    for typed, model in [
        (keywords.Settings, NewCompetition),
        (keywords.Changes, CompetitionEdit),
        (keywords.Question, Question),
    ]:
        assert set(typed.__annotations__) == set(model.model_fields) - {"slug"}
