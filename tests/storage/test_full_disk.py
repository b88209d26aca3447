import pytest
from sqlalchemy import update

from tests import storage_view
from tests.faults.small_disk import CannotMount, filled, small_disk
from tests.pools import model
from tests.servers import InProcessServer
from trueboard.storage import tables


def test_a_release_that_cannot_be_written_takes_no_page_down_and_happens_later(tmp_path):
    try:
        with small_disk() as disk, InProcessServer(tmp_path, f"sqlite:///{disk / 'trueboard.db'}") as server:
            slug = server.create(mechanism={"kind": "checked", "rounds": 1}, deadline="2999-01-01T00:00Z")
            server.team(slug).submit(slug, model(0))
            storage_view.execute(server, update(tables.ledgers).values(scheduled_at=1))
            with filled(disk):
                assert server.http.get(f"{server.url}/").status_code == 200
                assert [each.released_rounds for each in server.admin.competitions()] == [0]
            assert server.admin.competition(slug).released_rounds == 1
    except CannotMount as error:
        pytest.skip(str(error))
