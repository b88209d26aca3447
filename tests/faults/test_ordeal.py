import pytest
from sqlalchemy import update

from tests import storage_view
from tests.faults.ordeal import discrepancies, ordeal
from tests.faults.small_disk import CannotMount
from tests.servers import postgres_folder
from trueboard.storage.tables import ledgers, releases, submissions


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def aftermath(request):
    if request.param == "postgresql" and postgres_folder() is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    try:
        with ordeal(request.param, kills=4) as server_and_crowd:
            yield server_and_crowd
    except CannotMount as error:
        pytest.skip(str(error))


def test_nothing_is_lost_or_answered_twice_and_the_check_would_notice(aftermath):
    server, crowd = aftermath
    assert discrepancies(server, crowd) == set()
    assert crowd.counts["dropped"] > 0

    storage_view.execute(server, update(ledgers).values(answered=ledgers.c.answered + 1))
    storage_view.execute(
        server, update(submissions).filter_by(id=1).values(score=2, created_at=1e12, predictions="lost")
    )
    storage_view.execute(server, update(releases).values(entries=0))
    crowd.told[next(which for which in crowd.told if which[0] == "folds")].add((1, 0.55))
    assert len(discrepancies(server, crowd)) == 9
