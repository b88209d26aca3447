"""Small pools with known labels, and ways to send predictions for them."""

import numpy as np

from tests.servers import bearer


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


def refusal(response):
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]
