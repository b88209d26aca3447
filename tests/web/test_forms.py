"""Forms that are sent twice, or filled in wrongly."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import update

from tests import storage_view
from tests.pools import csv_text, model, solution_file
from tests.web.visitors import Visitor, alert, host_of, tokens_in, value_of, words
from trueboard.sizes import LARGEST_ATTACHMENTS
from trueboard.storage import tables
from trueboard_client import Client

LABELS = np.random.default_rng(0).choice(["a", "b"], 400)
SOLUTION = csv_text("id,label", range(400), LABELS)


def at_once(send):
    with ThreadPoolExecutor(3) as pool:
        return [each.result() for each in [pool.submit(send) for _ in range(3)]]


def test_joining_twice_gives_the_same_token(any_server):
    slug = any_server.create()
    here = f"/competitions/{slug}/team"
    mine, theirs = (
        {"name": "forest", "retry_key": value_of(Visitor(any_server).get(here), "retry_key")} for _ in "12"
    )
    [[token]] = {
        tuple(tokens_in(each))
        for each in at_once(lambda: Visitor(any_server).post(f"{here}/join", data=mine))
    }
    assert Client(any_server.url, token).team(slug).name == "forest"
    assert any_server.admin.competition(slug).teams == 1

    refused = Visitor(any_server).post(f"{here}/join", data=theirs)
    assert (alert(refused)[0], tokens_in(refused), value_of(refused, "name")) == (409, [], "forest")
    storage_view.execute(any_server, update(tables.members).filter_by(name="forest").values(issued_at=1))
    assert alert(Visitor(any_server).post(f"{here}/join", data=mine))[0] == 409  # too late to be a retry


def test_a_roster_sent_twice_gives_the_same_tokens(any_server):
    here, host = f"/competitions/{any_server.create()}/host", host_of(any_server)
    data, files = (
        {"retry_key": value_of(host.get(here), "retry_key")},
        {"file": ("r.csv", "name\nlasso\nridge\n")},
    )
    first, second = (tokens_in(host.post(f"{here}/roster", data=data, files=files)) for _ in range(2))
    assert first == second and len(first) == 2


def test_an_upload_sent_twice_is_charged_once(any_server, tmp_path):
    slug = any_server.create(solution_file(tmp_path, "ab" * 200), mechanism="gaussian", max_submissions=5)
    visitor = Visitor(any_server).as_team(slug, any_server.team(slug).token)
    assert {str(each.url.query, "ascii") for each in at_once(lambda: visitor.upload(slug, SOLUTION))} == {
        "sent=1"
    }
    assert "It is blind" in visitor.upload(slug, "label\n" + "a\n" * 400, blind="true", order="pool").text
    assert any_server.admin.competition(slug).remaining == 4


def test_a_release_sent_twice_uses_one_fold(server):
    slug, host = server.create(mechanism="rounds"), host_of(server)
    here = f"/competitions/{slug}/host"
    data = {"round": value_of(host.get(here), "round")}
    assert "No team has an entry" in alert(host.post(f"{here}/release", data=data))[1]
    server.team(slug).submit(slug, model(0))
    assert all(each.is_success for each in at_once(lambda: host.post(f"{here}/release", data=data)))
    assert alert(host.post(f"{here}/release"))[0] == 422
    assert server.admin.competition(slug).released_rounds == 1


def test_uploads_that_are_missing_or_too_large_are_refused(server):
    slug = server.create()
    visitor = Visitor(server).as_team(slug, server.team(slug).token)
    assert (
        "Choose one file" in alert(visitor.post(f"/competitions/{slug}/team/submit", data={"note": "x"}))[1]
    )
    assert alert(visitor.upload(slug, "x" * (LARGEST_ATTACHMENTS + 1_300_000)))[0] == 413


def test_finals_are_listed_on_every_page_and_limited_to_two(server):
    slug = server.create()
    team, here = server.team(slug), f"/competitions/{slug}/team"
    team.submit_batch(slug, b"".join(model(seed) for seed in range(60)))
    visitor = Visitor(server).as_team(slug, team.token)
    assert (
        'value="1" aria-label="Submission 1 is a final" checked'
        in visitor.post(f"{here}/finals", data={"final": [1, 60]}).text
    )
    refused = visitor.post(f"{here}/finals", data={"final": [58, 59, 60]})
    assert "at most two" in alert(refused)[1] and refused.text.count('final" checked') == 3
    assert team.team(slug).finals == [1, 60]
    visitor.post(f"{here}/finals", data={"final": [1, 60], "default": "true"})
    assert team.team(slug).finals_are_default


def test_closing_needs_the_tick_and_editing_keeps_an_untouched_deadline(server):
    slug, host = server.create(deadline="2999-01-01T00:00:30Z"), host_of(server)
    here = f"/competitions/{slug}/host"
    assert alert(host.post(f"{here}/close"))[0] == 422
    shown = value_of(host.get(here), "shown_deadline")

    def edit(deadline):
        return host.post(f"{here}/edit", data={"title": "New", "shown_deadline": shown, "deadline": deadline})

    edit(shown)
    assert (server.admin.competition(slug).title, server.admin.competition(slug).deadline.second) == (
        "New",
        30,
    )
    refused = edit("2001-01-01T00:00")
    assert "future" in alert(refused)[1] and value_of(refused, "deadline") == "2001-01-01T00:00"
    edit("")
    assert (server.admin.competition(slug).deadline, server.admin.competition(slug).status) == (None, "open")


def send_new(host, fields, solution=SOLUTION):
    fields = {"redivide": "on", **fields}  # the tests share a server and a table
    return host.post("/host/new", data=fields, files={"solution": ("solution.csv", solution)})


def test_only_what_was_reviewed_is_created(server):
    host, slug = host_of(server), secrets.token_hex(5)
    fields = {"slug": slug, "mechanism": "gaussian", "max_submissions": "50", "deadline": "2999-01-01T12:00"}
    fields |= {"ladder.step": "hidden, so ignored", "registration": "invite"}
    fields["invite_code"] = value_of(host.get("/host/new"), "invite_code")
    reviewed = send_new(host, fields)
    plan = server.admin.plan(test_size=200, submissions=50)
    assert all(each["note"] in words(reviewed.text) for each in plan["mechanisms"].values())

    fields["confirm"] = value_of(reviewed, "confirm")
    for changed in (
        send_new(host, fields | {"gaussian.sigma": "0.5"}),
        send_new(host, fields, SOLUTION + "400,a\n"),
    ):
        assert "Before you create" in changed.text
    assert send_new(host, fields).url.path == f"/competitions/{slug}/host"
    assert alert(send_new(host, fields))[0] == 409
    created = server.admin.competition(slug)
    assert (created.guarantee.width, created.deadline.hour) == (plan["mechanisms"]["gaussian"]["width"], 12)
    joined = host.post(
        f"/competitions/{slug}/team/join", data={"name": "a", "invite_code": fields["invite_code"]}
    )
    assert tokens_in(joined)


@pytest.mark.parametrize(
    "fields",
    [
        {"source": "synthetic", "test_size": "1", "heldback_size": "1"},
        {"metric": "roc_auc", "classes": "b, a", "positive_class": "a"},
        {
            "metric": "top_k_error",
            "top_k": "1",
            "positive_class": "a",
            "mechanism": "ladder",
            "ladder.scope": "global",
            "ladder.step": "0.1",
        },
        {
            "metric": "log_loss",
            "loss_bound": "5",
            "positive_class": "a",
            "mechanism": "gaussian",
            "gaussian.epsilon": "1",
            "max_submissions": "9",
        },
        {"mechanism": "rounds", "release_times": "2999-01-01 10:00\r\n\r\n2999-01-02T10:00+01:00"},
    ],
)
def test_each_kind_of_competition_is_reviewed_created_and_shown(server, fields):
    host, fields = host_of(server), {"slug": secrets.token_hex(5), **fields}
    reviewed = send_new(host, fields)
    assert "Before you create" in reviewed.text, words(reviewed.text)[-600:]
    send_new(host, fields | {"confirm": value_of(reviewed, "confirm")})
    here = f"/competitions/{fields['slug']}"
    for _ in ("open", "closed"):
        assert {host.get(here + ending).status_code for ending in ("", "/team", "/host", "/results")} == {200}
        server.admin.close_competition(fields["slug"])
    assert host.get(f"/compare?slug={fields['slug']}").is_success


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"max_submissions": "many"}, "max_submissions"),
        ({"mechanism": "gaussian", "gaussian.sigma": "much"}, "sigma"),
        ({"mechanism": "unheard-of"}, "mechanism"),
        ({"target": "absent"}, "absent"),
        ({"deadline": "soon"}, "deadline"),
        ({"deadline": "2001-01-01T00:00"}, "future"),
        ({"classes": "a" * 200_000}, "classes"),
    ],
)
def test_a_mistake_in_a_new_competition_is_named_and_nothing_typed_is_lost(server, fields, says):
    refused = send_new(host_of(server), {"slug": "mistaken", "title": 'A "title"', **fields})
    status, text = alert(refused)
    assert (status, says in text, value_of(refused, "title")) == (422, True, 'A "title"')


def test_a_labelled_table_is_created_although_each_reading_shuffles_it_anew(server):
    table = csv_text("text,label", ["x" * (1 + 7 * row) for row in range(400)], LABELS)
    host, fields = host_of(server), {"slug": secrets.token_hex(5), "train_fraction": "0.5"}
    fields["confirm"] = value_of(send_new(host, fields, table), "confirm")
    assert send_new(host, fields, table).url.path == f"/competitions/{fields['slug']}/host"
