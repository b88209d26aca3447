"""Work is counted in SQLite's own instructions, which a busy machine cannot change."""

import pytest

from tests.pools import model
from tests.servers import Server
from trueboard.accounts.actors import member_for
from trueboard.backend import Backend
from trueboard.competitions.service import find
from trueboard.leaderboard import final, live, results
from trueboard.schemas import Window
from trueboard.settings import Settings
from trueboard.submissions import service
from trueboard.submissions.schemas import Envelope
from trueboard.tokens import token_hash

JOBS = {
    "submit": lambda backend, member: service.submit(
        backend, member, model(0), "packed", Envelope(idempotency_key="k")
    ),
    "batch": lambda backend, member: service.submit(
        backend, member, model(1) + model(2), "packed", Envelope(), batch=True
    ),
    "list": lambda backend, member: service.own_submissions(
        backend, find(backend, member.slug), member, Window(limit=100, after=0)
    ),
    "board": lambda backend, member: live.board(
        backend, find(backend, member.slug), Window(limit=100, after=0)
    ),
}


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("crowded")) as server:
        slug = server.create()
        for number in range(5):
            server.team(slug).submit_batch(slug, model(number, 800 * 1000))
        token = server.team(slug).token
    backend = Backend(Settings(database_url=server.database_url))
    return backend, member_for(backend.database, token_hash(token), slug)


@pytest.mark.parametrize("job", JOBS)
def test_no_request_reads_other_teams_submissions(crowded, job):
    backend, member = crowded
    steps = []
    with backend.database.read() as connection:  # the one connection that the job will get too
        connection.connection.set_progress_handler(lambda: steps.append(None), 1)
    JOBS[job](backend, member)
    assert 10 < len(steps) < 5000  # less than one for each stored submission


def test_a_later_page_of_the_results_or_the_final_board_does_not_read_them_all_again(tmp_path):
    with Server(tmp_path) as server:
        slug = server.create()
        for number in range(60):
            server.team(slug).submit_batch(slug, model(number, 800 * 50))
        server.admin.close_competition(slug)
    backend = Backend(Settings(database_url=server.database_url))
    competition, steps = find(backend, slug), []

    def read(after):
        steps.clear()
        results.results(backend, competition, Window(limit=2, after=after), is_admin=True)
        final.board(backend, competition, Window(limit=2, after=after))
        return len(steps)

    with backend.database.read() as connection:
        connection.connection.set_progress_handler(lambda: steps.append(None), 1)
    assert read(0) > 10 * read(2)
    backend.database.engine.dispose()
