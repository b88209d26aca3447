"""What programs may import. Removing a name breaks them, and adding one is a promise."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import trueboard
import trueboard_client

NAMES = {
    trueboard: "Answer BudgetSpent Holdout HoldoutError metric",
    trueboard_client: """
        Account Announced Announcement ApiError AppliedSettings Baseline ChangedLabel Check Client Competition
        Correction CorrectionReport CreatedCompetition DataFile Dataset DatasetCompetition Entry FinalStanding
        Guarantee Host HostQuestion LateEntry Mailing ModelError ModelInput Move Person Receipt Release Reply Result
        Results Role Roster Similar SimilarGroup Standing Submission TaskScore Team TeamToken TransportError
        TrueboardError Versus
    """,
}
HEAVY = {"alembic", "fastapi", "httpx", "jinja2", "psycopg", "sqlalchemy", "sqlite3", "starlette", "uvicorn"}


@pytest.mark.parametrize("package", NAMES, ids=lambda package: package.__name__)
def test_the_exported_names(package):
    assert sorted(package.__all__) == sorted(NAMES[package].split())
    assert all(getattr(package, name).__name__ == name for name in package.__all__)
    assert set(package.__all__) <= set(dir(package)) and not hasattr(package, "Track")


def test_every_type_that_the_client_returns_is_exported():
    types = vars(trueboard_client.models).items()
    own = {name for name, each in types if getattr(each, "__module__", "") == "trueboard_client.models"}
    assert {name for name in own if not name.startswith("_")} <= set(trueboard_client.__all__)


def test_no_web_or_database_library_is_loaded_until_a_path_is_given(tmp_path):
    program = """
import sys, trueboard
print(*sys.modules)
trueboard.Holdout([0, 1] * 50).score([0] * 100)
print(*sys.modules)
trueboard.Holdout([0, 1] * 50, path="holdout.db").score([0] * 100)
print(*sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    imported, in_memory, with_path = (set(line.split()) for line in output.splitlines())
    assert not imported & {*HEAVY, "numpy", "pydantic"}
    assert not in_memory & HEAVY
    assert with_path & HEAVY == {"sqlite3"}


def test_no_two_classes_of_the_server_share_a_name():
    sources = (each.read_text("utf-8") for each in Path(trueboard.__file__).parent.rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"(?m)^class (\w+)", source))
    assert "Board" in names and [name for name, count in names.items() if count > 1] == []
