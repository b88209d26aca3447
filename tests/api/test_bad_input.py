import gzip
import http.client
import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.pools import model, post, refusal, solution_file
from tests.servers import Server, bearer, clean_environment

PACKED, JSON, CSV = "application/octet-stream", "application/json", "text/csv"


@pytest.mark.parametrize(
    ("body", "content_type", "query", "status", "message"),
    [
        (b"x" * 99, PACKED, "", 422, "wrong length"),
        (b"x" * 200, PACKED, "", 422, "wrong length"),
        (b"x" * 150, PACKED, "/batch", 422, "wrong length"),
        (b"", PACKED, "/batch", 422, "wrong length"),
        (b"x" * 100_100, PACKED, "/batch", 422, "1,000"),
        (json.dumps({"predictions": [1] * 799}), JSON, "", 422, "799 predictions for 800 ids"),
        (json.dumps({"predictions": [1] * 799 + [0]}), JSON, "", 422, "unknown class: row 800"),
        (json.dumps({"predictions": [1] * 799 + [float("nan")]}), JSON, "", 422, "nan"),
        (json.dumps({"predictions": [1] * 799 + [None]}), JSON, "", 422, "empty prediction"),
        (json.dumps({"ids": list(range(1, 801)), "predictions": [1] * 800}), JSON, "", 422, "unknown id"),
        (json.dumps({"predictions": [1] * 800, "id": list(range(800))}), JSON, "", 422, "no other key"),
        ('{"predictions": ["\\ud800"]}', JSON, "", 422, "not valid JSON"),
        ("[" * 1000, JSON, "", 422, "recursion limit"),
        ("[" * 500_000, JSON, "/batch", 422, "recursion limit"),
        ("[]," * 1_200_000, JSON, "/batch", 422, "lists and objects"),
        ('{"submissions": []}', JSON, "/batch", 422, "1 to 1,000"),
        ("a=b", "application/x-www-form-urlencoded", "", 415, "Content-Type"),
        ("id,p\n", CSV, "/batch", 415, "Content-Type"),
        ("junk", "multipart/form-data", "", 422, "boundary"),
        ("junk", "multipart/form-data; boundary=b", "", 422, "form"),
        (model(0), PACKED, "?blnd=true", 422, "blnd"),
        (model(0), PACKED, "?note=%00", 422, "control"),
        (b"x" * 5_000_000, CSV, "", 413, "limit"),
        (gzip.compress(b"0" * 50_000_000), CSV, "", 413, "unpacks"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_submission_is_refused_with_the_cause_and_for_free(
    server, body, content_type, query, status, message
):
    slug = server.create(mechanism="gaussian", max_submissions=5, team_quota=1)
    team = server.team(slug)
    response = post(server, slug, team.token, body, content_type, query, Idempotency_Key="k")
    assert refusal(response)[0] == status
    assert message in response.json()["detail"]
    assert team.submit(slug, model(1), idempotency_key="k").remaining == 4


def test_a_real_pool_takes_bare_predictions_only_on_the_senders_word(server, tmp_path):
    slug = server.create(solution_file(tmp_path, "abababab"))
    token = server.team(slug).token
    for body, content_type in [(b"U", PACKED), (json.dumps({"predictions": list("abababab")}), JSON)]:
        assert "?order=pool" in post(server, slug, token, body, content_type).json()["detail"]
        assert post(server, slug, token, body, content_type, "?order=pool").json()["score"] == 0


@pytest.mark.parametrize("path", ["submissions", "teams"])
@pytest.mark.parametrize("signed_in", [True, False])
def test_an_endless_body_is_cut_off(server, path, signed_in):
    slug, sent = server.create(), []

    def body():
        for _ in range(2000):
            sent.append(None)
            yield b" " * 2**20

    headers = bearer(server.team(slug).token if signed_in else "wrong", Content_Type=CSV)
    response = server.http.post(f"/competitions/{slug}/{path}", content=body(), headers=headers)
    assert response.status_code == (413 if signed_in or path == "teams" else 401)
    assert len(sent) < 100


def test_a_declared_size_past_the_limit_is_refused_unread(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
    headers = bearer(
        server.admin_token, Content_Type="multipart/form-data; boundary=b", Content_Length=str(513 * 2**20)
    )
    connection.request("POST", "/api/v1/competitions", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_bombs_are_refused_in_little_memory(tmp_path):
    def peak_megabytes():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    bomb = tmp_path / "bomb.csv.gz"
    bomb.write_bytes(gzip.compress(b"0" * 2**24) * 200)  # over 3 GB
    with Server(tmp_path) as server:
        slug = server.create(solution_file(tmp_path, "abab"))
        before, admin = peak_megabytes(), bearer(server.admin_token)
        form = {"data": {"settings": '{"slug": "b"}'}, "files": {"solution": bomb.read_bytes()}}
        assert refusal(server.http.post("/competitions", headers=admin, **form)) == (413, "too_large")
        assert refusal(server.http.post("/competitions", headers=admin, content='{"a":' * 100_000))[0] == 422
        assert refusal(post(server, slug, server.team(slug).token, bomb.read_bytes()[:500_000], CSV)) == (
            413,
            "too_large",
        )
        assert peak_megabytes() - before < 150


def test_rate_limits_refuse_the_flood_and_nobody_else(tmp_path):
    limits = {"registrations_per_minute": 2, "failed_sign_ins_per_minute": 2, "refused_uploads_per_minute": 2}
    with Server(tmp_path, **limits) as server:
        slug = server.create(max_submissions=5)
        careless, careful = server.team(slug).token, server.team(slug).token
        third = server.http.post(f"/competitions/{slug}/teams", json={"name": "third"})
        assert refusal(third) == (429, "rate_limited")
        assert 1 <= int(third.headers["Retry-After"]) <= 60
        assert [post(server, slug, "wrong", model(0)).status_code for _ in range(3)] == [401, 401, 429]
        assert [post(server, slug, careless, b"x").status_code for _ in range(3)] == [422, 422, 429]
        assert post(server, slug, careful, model(0)).json()["remaining"] == 4


def test_unknown_routes_and_methods_are_problems_too(server):
    assert refusal(server.http.get("/nothing")) == (404, "not_found")
    assert refusal(server.http.put("/competitions")) == (405, "method_not_allowed")
    assert refusal(server.http.get("/competitions?cursor=x")) == (422, "invalid_request")


@pytest.mark.parametrize("role", ["admin", "team"])
def test_schemathesis_finds_no_failure_and_no_departure_from_the_document(database_url, tmp_path, role):
    unlimited = dict.fromkeys(("failed_sign_ins_per_minute", "refused_uploads_per_minute"), 10**6)
    with Server(tmp_path / "home", database_url, **unlimited) as server:
        slug = server.create(mechanism="rounds")
        team = server.team(slug)
        team.submit(slug, model(0))
        (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.slug" = "{slug}"\n')
        # Deleting or closing would leave the other routes nothing to work on.
        scope = (
            ["--exclude-operation-id-regex", "^(delete|close)_competition$"]
            if role == "admin"
            else ["--include-path-regex", "submissions|/team($|/)"]
        )
        checks = (
            "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        )
        command = [
            *["schemathesis", "run", f"{server.url}/openapi.json", "--checks", checks, *scope],
            *[
                "--phases",
                "coverage,fuzzing",
                "--max-examples",
                "15",
                "--seed",
                "1",
                "--suppress-health-check",
                "all",
            ],
            *["--header", f"Authorization: Bearer {server.admin_token if role == 'admin' else team.token}"],
        ]
        done = subprocess.run(
            command, cwd=tmp_path, env=clean_environment(NO_PROXY="127.0.0.1"), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
        answered = httpx.get(f"{server.url}/metrics", trust_env=False).text
        assert 'status="422"' in answered
        assert 'status="500"' not in answered


def test_an_option_in_the_form_is_refused_not_ignored(server):
    slug = server.create(max_submissions=1)
    form = {"files": {"file": server.admin.sample_submission(slug)}, "data": {"blind": "true"}}
    headers = bearer(server.team(slug).token)
    assert (
        "'blind'"
        in server.http.post(f"/competitions/{slug}/submissions", headers=headers, **form).json()["detail"]
    )
    assert server.admin.competition(slug).remaining == 1
