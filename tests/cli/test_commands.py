import csv
import io
import json
import stat

import pytest

from tests.commands import run_in_a_terminal
from tests.pools import csv_text, model, solution_file
from tests.servers import Server
from trueboard.cli.serving import free_port
from trueboard_client.commands.output import print_table
from trueboard_client.commands.saved import saved_admin_token


def test_a_heading_that_looks_like_markup_stays_text(capsys):
    print_table(["[/x]", "[bold]task"], [["[/y]", 1]])
    assert capsys.readouterr().out.split() == ["[/x]", "[bold]task", "[/y]", "1"]


def test_a_competition_from_start_to_end(trueboard, tmp_path):
    (tmp_path / "table.csv").write_text(csv_text("x,y", range(400), ["even", "odd"] * 200))
    (tmp_path / "about.md").write_text("\ufeff# Parity")
    created = trueboard(
        *"create parity table.csv --target y --train-fraction 0.5 --mechanism exact".split(),
        *["--description-file", "about.md", "--keep", "x", "--redivide"],
    )
    assert "No margin" in created.stdout
    assert json.loads(trueboard("show", "parity", "--json").stdout)["description"] == "# Parity"
    token = json.loads(trueboard("join", "parity", "[bold]first", "--json").stdout)["token"]
    trueboard("join", "parity", "second")
    assert json.loads(trueboard("join", "parity", "[bold]first", "--json").stdout)["token"] == token
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "home").rglob("*.json")} == {0o600}

    trueboard("download", "parity", "data")
    rows = list(csv.DictReader((tmp_path / "data/test.csv").read_text().splitlines()))
    (tmp_path / "right.csv").write_text(
        csv_text("id,y", [r["id"] for r in rows], [["even", "odd"][int(r["x"]) % 2] for r in rows])
    )
    assert "of [bold]first: score 0" in trueboard("submit", "parity", "right.csv").stdout
    assert "cost nothing" in trueboard("submit", "parity", "right.csv").stdout
    assert (
        "blind"
        in trueboard(
            "submit", "parity", "data/sample_submission.csv", "--team", "second", "--no-score"
        ).stdout
    )
    assert "[bold]first" in trueboard("board", "parity").stdout
    trueboard("pick", "parity", 1)
    assert "final" in trueboard("submissions", "parity").stdout

    assert "--peek" in trueboard("results", "parity", ok=False).stderr
    trueboard("close", "parity")
    assert [line["team"] for line in json.loads(trueboard("final", "parity", "--json").stdout)["items"]] == [
        "[bold]first",
        "second",
    ]
    assert "best (1)" in trueboard("results", "parity", "--plot", "plot.svg").stdout
    assert (tmp_path / "plot.svg").read_text().startswith("<?xml")
    assert trueboard("export", "parity", "final").stdout.startswith("rank,team,score")
    assert "Nothing was deleted" in trueboard("delete", "parity", stdin="yes\n", ok=False).stderr
    trueboard("delete", "parity", stdin="parity\n")
    assert "parity" not in trueboard("list").stdout


def test_a_class_with_a_roster_and_rounds(trueboard, server, tmp_path):
    created = json.loads(
        trueboard(
            *"create course --test-size 80 --mechanism rounds --rounds 2 --release-every 7d --json".split()
        ).stdout
    )
    assert (created["mechanism"], len(created["release_times"])) == ({"kind": "rounds", "rounds": 2}, 2)
    trueboard("edit", "course", "--deadline", "2999-01-01T17:00+01:00")
    (tmp_path / "roster.csv").write_text("id,name\n007,Group A\n")
    [row] = csv.DictReader(io.StringIO(trueboard("teams", "import", "course", "roster.csv").stdout))
    token = json.loads(trueboard("teams", "reissue", "course", "007", "--json").stdout)["items"][0]["token"]
    trueboard("join", "course", "--token", row["token"], ok=False)
    assert "as Group A" in trueboard("join", "course", "--token", token).stdout
    (tmp_path / "bare.csv").write_text("prediction\n" + "1\n" * 800)
    assert (
        "the next release will score this one"
        in trueboard("submit", "course", "bare.csv", "--pool-order").stdout
    )
    assert "Round 1 is out" in trueboard("release", "course").stdout
    assert '"Group A","007"' in trueboard("export", "course", "leaderboard").stdout
    trueboard("teams", "disqualify", "course", "group a")
    assert "disqualified" in trueboard("teams", "list", "course").stdout
    assert server.admin.leaderboard("course") == []


def test_create_tells_of_the_noise_and_the_width(trueboard):
    output = trueboard("create", "noisy", "--mechanism", "gaussian").stdout
    for words in (
        "off by about 0.0174",
        "within 0.137",
        "Warning: The margin, ±0.137, is too large",
    ):
        assert words in output


def test_plan_needs_no_server(trueboard, tmp_path):
    nowhere = {"TRUEBOARD_URL": f"http://127.0.0.1:{free_port('127.0.0.1')}"}
    sizes = "plan --test-size 10000 --heldback-size 90000 --submissions 100".split()
    gaussian = json.loads(trueboard(*sizes, "--json", **nowhere).stdout)["mechanisms"]["gaussian"]
    assert [gaussian[name] for name in ("sigma", "epsilon", "width")] == pytest.approx(
        [0.00982, 0.405, 0.0626], rel=1e-3
    )
    from_file = trueboard(
        "plan", solution_file(tmp_path, "ab" * 500), *"--teams 10 --days 5 --width 0.1".split(), **nowhere
    ).stdout
    assert from_file.startswith("500 live and fresh rows, 500 held back, 50 submissions.")
    assert "Recommended: checked" in from_file


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("board absent", "no competition 'absent'"),
        ("submit absent missing.csv", "does not exist"),
        ("create x --mechanism split --sigma 1", "--sigma goes with --mechanism gaussian"),
        ("create x --mechanism split --test-size 10", "cannot exceed the test size"),
        ("create x --deadline 2999-01-01", "UTC offset"),
        ("create x --admin-token wrong", "token is not valid"),
        ("board x --url localhost", "No answer from localhost"),
        ("plan --test-size 100", "Give submissions"),
        ("demo --test-size 10 --submissions 20", "cannot exceed"),
        ("serve --port 0 --database-url mysql://x", "sqlite:///PATH or postgresql://"),
        ("backup copy.db", "no database"),
    ],
)
def test_a_mistake_ends_in_one_clear_line(trueboard, arguments, message):
    last = trueboard(*arguments.split(), ok=False).stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    assert message in last


def test_serve_says_when_its_port_is_taken(trueboard, server):
    assert "Cannot listen" in trueboard("serve", "--port", server.port, ok=False).stderr


def test_the_other_commands_find_the_token_that_serve_made(trueboard, tmp_path):
    with Server(tmp_path / "home", admin_token=None) as own:
        trueboard(
            "create",
            "first",
            "--test-size",
            200,
            "--heldback-size",
            600,
            TRUEBOARD_URL=own.url,
            TRUEBOARD_ADMIN_TOKEN="",
        )
        assert own.team("first").submit("first", model(0)).id == 1
        assert saved_admin_token(own.url, own.home)
        assert saved_admin_token("https://someone-else.example", own.home) is None


def test_results_say_where_the_width_does_not_bound_the_gap(trueboard, server, tmp_path):
    ladder = server.create(mechanism={"kind": "ladder", "step": 0.1, "scope": "global"}, max_submissions=5)
    bounded = {"metric": "rmse", "loss_bound": 4, "mechanism": "split", "max_submissions": 2}
    printed = trueboard(
        "results", ladder, server.create(solution_file(tmp_path, range(20)), **bounded), "--peek"
    ).stdout
    assert "only the best score" in printed
    assert "mean squared error" in printed


@pytest.mark.parametrize(
    ("flags", "typed", "status"), [([], "\n", "open"), ([], "y\n", "closed"), (["-y"], "", "closed")]
)
def test_close_asks_in_a_terminal(server, tmp_path, flags, typed, status):
    slug = server.create()
    done = run_in_a_terminal(server, tmp_path, ["close", slug, *flags], typed)
    assert (f"Close {slug}?" in done.stderr, server.admin.competition(slug).status) == (not flags, status)


def test_a_task_whose_name_looks_like_markup_is_printed_as_it_is(server, trueboard, tmp_path):
    rows = [f"{at},{at % 2},{['[/x]', '[bold]'][at // 2 % 2]}" for at in range(400)]
    (path := tmp_path / "tasks.csv").write_text("\n".join(["id,label,task", *rows]))
    slug = server.create(path, task_column="task", mechanism="checked")
    server.team(slug).submit(slug, [0] * 400, order="pool")
    assert "[/x]" in trueboard("show", slug).stdout
    assert {"([/x])", "([bold])"} <= set(trueboard("board", slug).stdout.split())


def test_classes_may_come_from_a_file_with_windows_line_ends(trueboard, tmp_path):
    (tmp_path / "pets.csv").write_text(
        "id,label\n" + "".join(f"{row},{'ab'[row % 2]}\n" for row in range(400))
    )
    done = trueboard("plan", "pets.csv", "--submissions", "10", "--classes", "a\r\nb\r\nc\r")
    assert "Recommended" in done.stdout
