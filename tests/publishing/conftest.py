import io

import numpy as np
import pandas as pd
import pytest

from trueboard.backend import Backend
from trueboard.competition_settings import NewCompetition
from trueboard.competitions import creation, service
from trueboard.settings import Settings
from trueboard.storage.migrate import migrate


class Host:
    """Creates competitions in process, on a database of its own."""

    def __init__(self, url):
        self.backend = Backend(Settings(database_url=url))
        migrate(self.backend.database)

    def create(self, slug, solution, data=(), act=creation.create, **settings):
        files = [(name, io.BytesIO(_saved(content))) for name, content in dict(data).items()]
        settings = NewCompetition(slug=slug, **{"mechanism": {"kind": "exact"}, **settings})
        return act(self.backend, settings, None if solution is None else _saved(solution), files)

    def file(self, slug, name):
        _, parts = service.data_file(self.backend, service.find(self.backend, slug), name)
        return pd.read_csv(io.BytesIO(b"".join(parts)))

    def close(self, slug):
        service.close(self.backend, service.find(self.backend, slug))

    def delete(self, slug):
        service.remove(self.backend, service.find(self.backend, slug))


def _saved(content):
    return content if isinstance(content, bytes) else content.to_csv(index=False).encode()


@pytest.fixture
def host(tmp_path):
    made = Host(f"sqlite:///{tmp_path / 'trueboard.db'}")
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
