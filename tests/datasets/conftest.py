import io
import shutil

import numpy as np
import pandas as pd
import pytest

from trueboard.backend import Backend
from trueboard.competition_settings import NewCompetition
from trueboard.competitions import creation, service
from trueboard.competitions.pools import pool_of
from trueboard.datasets.questions import NeedsAnswer
from trueboard.settings import Settings
from trueboard.storage import blobs
from trueboard.storage.migrate import migrate
from trueboard.submissions import correcting
from trueboard.submissions.schemas import CorrectionOptions


class Host:
    """Creates competitions in process, on a database of its own."""

    def __init__(self, url):
        self.backend = Backend(Settings(database_url=url))
        migrate(self.backend.database)

    def create(self, slug, solution, data=(), act=creation.create, owner_id=None, **settings):
        files = [(name, io.BytesIO(_saved(content))) for name, content in dict(data).items()]
        settings = NewCompetition(slug=slug, **{"mechanism": {"kind": "exact"}, **settings})
        return act(self.backend, settings, None if solution is None else _saved(solution), files, owner_id)

    def questions(self, solution, data=(), **settings):
        """The code and subject of each question that a dry run gets."""
        try:
            self.create("asking", solution, data, act=creation.dry_run, **settings)
        except NeedsAnswer as error:
            return [(each.code, each.subject) for each in error.questions]
        return []

    def competition(self, slug):
        return service.find(self.backend, slug)

    def roles(self, slug, column="text"):
        """The values of a column in the published, the live and the held-back rows."""
        competition = self.competition(slug)
        is_heldback = pool_of(self.backend, competition.id, competition.rules).holdout.is_heldback
        has_train = "train.csv" in [file.name for file in competition.files]
        hidden = self.file(slug, "test.csv")[column]
        published = self.file(slug, "train.csv")[column] if has_train else ()
        return set(published), set(hidden[~is_heldback]), set(hidden[is_heldback])

    def correct(self, slug, table, **options):
        return correcting.correct(
            self.backend, self.competition(slug), _saved(table), CorrectionOptions(**options)
        )

    def content(self, slug, name):
        competition = self.competition(slug)
        blob = service.data_file(competition, name).blob
        return b"".join(blobs.parts(self.backend.database, competition.id, blob))

    def file(self, slug, name):
        return pd.read_csv(io.BytesIO(self.content(slug, name)))

    def close(self, slug):
        service.close(self.backend, service.find(self.backend, slug))

    def delete(self, slug):
        service.remove(self.backend, service.find(self.backend, slug))


def _saved(content):
    return content if isinstance(content, bytes) else content.to_csv(index=False).encode()


@pytest.fixture(scope="session")
def new_host(tmp_path_factory):
    """Copying an empty database is far quicker than migrating one."""
    empty = tmp_path_factory.mktemp("empty") / "trueboard.db"
    Host(f"sqlite:///{empty}").backend.database.engine.dispose()
    return lambda: Host(f"sqlite:///{shutil.copy(empty, tmp_path_factory.mktemp('host'))}")


@pytest.fixture
def host(new_host):
    made = new_host()
    yield made
    made.backend.database.engine.dispose()


@pytest.fixture
def table():
    """`text` tells the rows apart, and so does `weight`."""
    random, size = np.random.default_rng(1), 600
    return pd.DataFrame(
        {
            "text": [f"review {row}, with a comma" for row in range(size)],
            "age": random.integers(18, 80, size),
            "weight": random.normal(70, 10, size),
            "town": random.choice(["Oslo", "Lima", "NA", "Łódź"], size),
            "label": random.integers(0, 2, size),
        }
    )
