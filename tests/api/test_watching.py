"""Boards are worked out once for each change, and downloads can be resumed."""

import httpx
import numpy as np
import pytest

from tests.pools import model, solution_file
from tests.servers import NO_AUTHORITIES, bearer
from tests.web.visitors import Visitor
from trueboard.leaderboard import live
from trueboard.sizes import MB
from trueboard.storage.blobs import PIECE


@pytest.mark.parametrize("path", ["", "/leaderboard.csv", "/api/leaderboard", "/api/leaderboard.csv"])
def test_a_board_is_worked_out_once_and_sent_only_when_it_has_changed(server, monkeypatch, path):
    slug, calls, standings = server.create(mechanism={"kind": "checked", "rounds": 1}), [], live.standings
    url = f"{server.url}{'/api/v1' * ('/api' in path)}/competitions/{slug}{path.removeprefix('/api')}"
    monkeypatch.setattr(live, "standings", lambda *given: calls.append(1) or standings(*given))
    team, admin = server.team(slug, "Acorn"), server.admin
    changes = [
        lambda: team.submit(slug, model(0)),
        lambda: admin.release(slug),
        lambda: admin.rename_team(slug, 1, "Oaks"),
    ]
    seen = server.http.get(url)
    for change in changes:
        change()
        calls.clear()
        before, seen = seen, server.http.get(url, headers={"If-None-Match": seen.headers["ETag"]})
        again = server.http.get(url, headers={"If-None-Match": seen.headers["ETag"]})
        assert (seen.status_code, again.status_code, again.content) == (200, 304, b"")
        assert before.content != seen.content == server.http.get(url).content and len(calls) == 1


def test_a_poll_may_miss_a_submission_but_not_the_close(server):
    slug, poll = server.create(), {"Cache-Control": "max-stale=10"}
    url = f"{server.url}/competitions/{slug}"
    server.http.get(url)
    server.team(slug, "Acorn").submit(slug, model(0))
    assert "Acorn" not in server.http.get(url, headers=poll).text
    server.admin.close_competition(slug)
    assert "Acorn" in server.http.get(url, headers=poll).text


def test_each_team_sees_its_own_line_marked(server):
    slug = server.create()
    teams = {name: server.team(slug, name) for name in ("Acorn", "Birch")}
    for seed, team in enumerate(teams.values()):
        team.submit(slug, model(seed))
    for name, team in teams.items():
        with Visitor(server) as visitor:
            page = visitor.as_team(slug, team.token).get(f"/competitions/{slug}").text
        assert page.count(">you<") == 1 and f'<bdi>{name}</bdi> <span class="badge accent">you' in page
    assert ">you<" not in server.http.get(f"{server.url}/competitions/{slug}").text


def test_results_that_the_host_has_fetched_are_still_kept_from_others(server):
    path = f"/competitions/{server.create()}/results.csv?peek=true"
    etag = server.http.get(path, headers=bearer(server.admin_token)).raise_for_status().headers["ETag"]
    assert server.http.get(path, headers={"If-None-Match": etag}).status_code == 403


def test_any_range_of_a_download_is_that_part_of_the_whole(any_server, tmp_path):
    (data := tmp_path / "noise.bin").write_bytes(
        content := np.random.default_rng(0).bytes(4 * MB + PIECE + 5)
    )
    slug = any_server.create(solution_file(tmp_path, np.arange(24_000) % 2), data=data)
    team = any_server.team(slug)
    team.submit(slug, model(0, 24_000), order="pool")
    assert team.file(slug, data.name) == content

    for path in (f"files/{data.name}", "sample-submission", "submissions/1/predictions", "leaderboard.csv"):

        def get(path=path, **headers):
            return any_server.http.get(f"/competitions/{slug}/{path}", headers=bearer(team.token, **headers))

        whole, size = (first := get()).content, len(first.content)
        for start, end in [(0, 0), (size // 2, size - 9), (size - 3, size + 9)]:
            part = get(Range=f"bytes={start}-{end}", If_Range=first.headers["ETag"])
            assert (part.status_code, part.content) == (206, whole[start : end + 1])
            assert part.headers["Content-Range"] == f"bytes {start}-{min(end, size - 1)}/{size}"
        assert (get(Range="bytes=-7").content, get(Range="bytes=7-").content) == (whole[-7:], whole[7:])
        assert get(Range=f"bytes={size}-").status_code == 416
        assert get(Range="bytes=7-", If_Range='"older"').content == whole


def test_the_client_resumes_a_download_and_starts_again_if_the_file_was_replaced(server, tmp_path):
    (data := tmp_path / "noise.bin").write_bytes(first := np.random.default_rng(0).bytes(MB))
    slug, statuses = server.create(solution_file(tmp_path, np.arange(800) % 2), data=data), []

    class CutOnce(httpx.HTTPTransport):
        def __init__(self, meanwhile):
            super().__init__(verify=NO_AUTHORITIES)
            self.meanwhile = meanwhile

        def handle_request(self, request):
            response = super().handle_request(request)
            statuses.append(response.status_code)
            if "Range" in request.headers:
                return response
            return httpx.Response(200, headers=response.headers, content=self.half_of(response.read()))

        def half_of(self, content):
            yield content[: MB // 2]
            self.meanwhile()
            raise httpx.ReadError("cut off")

    assert server.client(transport=CutOnce(lambda: None)).file(slug, data.name) == first
    data.write_bytes(first[::-1])
    replacing = CutOnce(lambda: server.admin.add_files(slug, [data], keep=[data.name]))
    assert server.client(transport=replacing).file(slug, data.name) == first[::-1]
    assert statuses == [200, 206, 200, 200]


def test_the_final_page_is_kept_for_each_viewer_until_it_changes(server):
    slug = server.create(publish_results=False)
    server.team(slug, "Acorn").submit(slug, model(0))
    server.admin.close_competition(slug)
    path = f"/competitions/{slug}/results"
    with Visitor(server) as visitor:
        assert "/plots/" in visitor.as_host(server.admin_token).get(path).text
    assert "/plots/" not in (page := server.http.get(server.url + path).text) and "Acorn" in page
    server.admin.rename_team(slug, 1, "Oaks")
    assert "Oaks" in server.http.get(server.url + path).text
