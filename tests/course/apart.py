"""A competition whose rows no other test holds open, so that it can allow late scoring."""

import secrets

from tests.pools import csv_text


def create_apart(server, folder, **settings):
    """Its slug, and what gives predictions with so many of the ten live and the ten held-back rows wrong."""
    ids = [secrets.token_hex(6) for _ in range(20)]
    labels, path = [secrets.randbelow(10**6) for _ in ids], folder / "apart.csv"
    path.write_text(csv_text("id,label,Usage", ids, labels, ["Public"] * 10 + ["Private"] * 10))

    def guesses(*wrong):
        return {ids[at]: labels[at] + (at % 10 < wrong[at // 10]) for at in range(20)}

    return server.create(path, metric="mae", **settings), guesses
