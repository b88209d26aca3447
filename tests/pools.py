"""Small pools with known labels, and ways to send predictions for them."""

from contextlib import contextmanager

import numpy as np
import pytest

from tests.servers import bearer
from trueboard_client import ApiError


def csv_text(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))]) + "\n"


def solution_file(folder, labels, usage=None):
    path = folder / f"solution-{len(list(folder.iterdir()))}.csv"
    columns = [range(len(labels)), labels] + ([] if usage is None else [usage])
    path.write_text(csv_text("id,label" if usage is None else "id,label,Usage", *columns))
    return path


def model(seed, size=800):
    """Random packed predictions, by default for the pool that `Server.create` makes."""
    return np.random.default_rng(seed).bytes((size + 7) // 8)


def post(server, slug, token, body, content_type="application/octet-stream", query="", **headers):
    headers = bearer(token, Content_Type=content_type, **headers)
    return server.http.post(f"/competitions/{slug}/submissions{query}", content=body, headers=headers)


@contextmanager
def refused_for(reason, kind=Exception, naming=None):
    """The block must raise a refusal with this reason, or with this code where it has no reason.

    `naming` is the row, value or flag that it must name.
    """
    with pytest.raises(kind, match=naming) as caught:
        yield caught
    error = caught.value
    assert (getattr(error, "reason", None) or getattr(error, "code", None)) == reason, repr(error)


def refusal(response):
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]


def released(score, digits=3):
    """An exact score as a board gives it."""
    return float(f"{score:.{digits}g}")


def questions(server, solution, **settings):
    """The codes of what `create` asks, whatever other tests have put on the server."""
    try:
        server.admin.create_competition("asking", solution, dry_run=True, redivide=True, **settings)
    except ApiError as error:
        assert error.code == "needs_answer", error
        return [each.code for each in error.questions]
    return []
