"""Settings are declared once, and every interface follows the declaration."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from itertools import product

import pytest

from tests.pools import refused_for
from tests.test_docs import ROOT
from trueboard import Holdout, HoldoutError
from trueboard.competition_settings import NewCompetition
from trueboard.competitions.drafting import draft
from trueboard.errors import Invalid
from trueboard.schemas import validated

TOY = """\
    toy_size: Annotated[int | None, Setting("Toy size", "How large the toy is.", editable=True)] = None
"""
LOOK_EVERYWHERE = """
import jinja2, json, runpy, sys
from typer.testing import CliRunner
from trueboard.app import create_app
from trueboard.cli import app, connecting
from trueboard.web import new_competition, rendering
from trueboard.web.answering import Dialogue
from trueboard.web.forms import Fields

class Host:
    def edit_competition(self, slug, **changes):
        raise SystemExit(json.dumps(changes))

connecting.host_client = lambda *_: Host()
rendering._templates.loader = jinja2.ChoiceLoader(
    [jinja2.DictLoader({"base.html": "{% block main %}{% endblock %}"}), rendering._templates.loader]
)
schemas = create_app().openapi()["components"]["schemas"]
empty = {"typed": {}, "changed": [], "review": None, "dialogue": Dialogue()}
page = rendering.render("new.html", **empty, **new_competition.layout())
print(json.dumps({
    "api": [schemas[name]["properties"]["toy_size"]["description"] for name in ("NewCompetition", "CompetitionEdit")],
    "help": CliRunner().invoke(app, ["create", "--help"]).output,
    "sent": CliRunner().invoke(app, ["edit", "any", "--toy-size", "3"]).output,
    "form": page.body.decode(),
    "read": new_competition.settings_from(Fields({"slug": "any", "toy_size": "3"}), Dialogue()).toy_size,
    **{path: write() for path, write in runpy.run_path(sys.argv[1])["WRITERS"].items()},
}))
"""


def test_a_setting_that_is_added_in_one_place_appears_everywhere(tmp_path):
    shutil.copytree(ROOT / "server/trueboard", tmp_path / "trueboard")
    declaration = tmp_path / "trueboard/competition_settings.py"
    declaration.write_text(declaration.read_text().replace("    teams_from:", f"{TOY}    teams_from:"))
    command = [sys.executable, "-c", LOOK_EVERYWHERE, ROOT / "scripts/write-commands"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path), "TRUEBOARD_HOME": str(tmp_path / "home")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found, meaning = json.loads(done.stdout), "How large the toy is."
    assert found["api"] == [meaning, meaning]
    assert "--toy-size" in found["help"] and meaning in found["help"]
    assert json.loads(found["sent"]) == {"toy_size": 3}
    assert 'name="toy_size"' in found["form"] and meaning in found["form"] and found["read"] == 3
    assert f"| `toy_size` | a whole number | {meaning} | yes |" in found["docs/reference/settings.md"]
    assert found["client/trueboard_client/keywords.py"].count("toy_size: int | None") == 2


def test_a_settings_name_appears_only_where_it_has_an_effect():
    files = [path for part in ("server", "client") for path in (ROOT / part).rglob("*")]
    naming = [
        path for path in files if path.suffix in (".py", ".html") and "weight_column" in path.read_text()
    ]
    assert len(naming) <= 8, naming


def test_help_shows_first_what_most_hosts_need(trueboard):
    first = trueboard("create", "--help").stdout.split("What most hosts need:")[1].split("\n\n")[0]
    flags = [line.split()[0] for line in first.splitlines() if line.startswith("  --")]
    assert {"--target", "--metric", "--data", "--deadline"} <= set(flags) and len(flags) <= 12


@pytest.mark.parametrize("labels", ["abab", "abca"])
def test_a_holdout_refuses_the_settings_that_the_server_refuses(labels):
    labels = list(labels * 10)
    solution = "\n".join(["id,label", *(f"{row},{label}" for row, label in enumerate(labels))]).encode()
    others = [{}, {"average": "macro"}, {"beta": 2}, {"top_k": 1}, {"loss_bound": 1}, {"multilabel": True}]
    outcomes = []
    for metric, positive, other in product(["error", "f1", "roc_auc", "log_loss"], [None, "a"], others):
        settings = {"metric": metric, "positive_class": positive, "mechanism": "exact", **other}
        given = [{label} for label in labels] if "multilabel" in other else labels
        refused = (
            _refuses(Invalid, draft, validated(NewCompetition, {"slug": "any", **settings}), solution),
            _refuses(HoldoutError, Holdout, given, **settings),
        )
        assert refused[0] == refused[1], settings
        outcomes.append(refused[0])
    assert 5 < sum(outcomes) < len(outcomes) - 5


def _refuses(error, call, *arguments, **settings):
    try:
        call(*arguments, **settings)
    except error:
        return True
    return False


def test_uploaded_labels_get_a_daily_quota_unless_the_host_lifts_it(server, tmp_path):
    solution = tmp_path / "solution.csv"
    solution.write_text("id,label\n" + "".join(f"{row},{secrets.choice('ab')}\n" for row in range(200)))

    def create(*file, **settings):
        return server.admin.create_competition(f"c-{secrets.token_hex(5)}", *file, **settings)

    assert create(synthetic={"test_size": 50}).daily_quota is None
    assert create(solution, daily_quota=0, dry_run=True).daily_quota is None
    assert validated(NewCompetition, {"slug": "any", "daily_quota": None}).daily_quota is None
    slug = create(solution).slug
    team = server.team(slug)
    answers = [{row: "ab"[row > cut] for row in range(200)} for cut in range(11)]
    for each in answers[:10]:
        team.submit(slug, each)
    with refused_for("quota_exceeded"):
        team.submit(slug, answers[10])
    with refused_for("unknown_field"):
        server.admin.edit_competition(slug, metric="f1")
    assert server.admin.edit_competition(slug, daily_quota=0).daily_quota is None
    team.submit(slug, answers[10])
