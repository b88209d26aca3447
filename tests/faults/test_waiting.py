"""Nobody waits for ever, and a crash leaves nothing in the way."""

from contextlib import ExitStack

import numpy as np

from tests.pools import model, post, solution_file
from trueboard.submissions.rescoring import Rescoring


def test_a_correction_ends_while_others_hold_every_other_connection(postgres_server, tmp_path, monkeypatch):
    server, labels = postgres_server, np.arange(800) % 2
    slug = server.create(solution_file(tmp_path, labels))
    team, engine, write = server.team(slug), server.app.state.backend.database.engine, Rescoring.write
    post(server, slug, team.token, model(0), query="?order=pool").raise_for_status()

    def crowded(rescoring, locked):
        rescoring._last_id = 0  # as if the submission had come just before the lock was taken
        with ExitStack() as others:
            for _ in range(engine.pool.size() - 1):
                others.enter_context(engine.connect())
            write(rescoring, locked)

    monkeypatch.setattr(Rescoring, "write", crowded)
    report = server.client(server.admin_token, retries=0).correct(slug, solution_file(tmp_path, 1 - labels))
    assert (report.applied, report.submissions) == (True, 1)
