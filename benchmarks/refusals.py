"""How long the server takes to refuse input that is past a limit, and how much memory."""

import gzip
import itertools
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.measuring import Finding, fresh_server, peak_megabytes
from tests.servers import bearer


def run() -> Iterator[Finding]:
    with fresh_server() as server:
        slug = server.create(synthetic={"test_size": 500_000, "heldback_size": 500_000})
        token, admin = server.team(slug).token, bearer(server.admin_token)
        bomb = gzip.compress(b"0" * 2**24) * 600
        as_csv = {
            "url": f"/competitions/{slug}/submissions",
            "headers": bearer(token, Content_Type="text/csv"),
        }
        as_json = {**as_csv, "headers": bearer(token, Content_Type="application/json")}
        creation = {"url": "/competitions", "headers": admin}
        absurd = {"test_size": 10**12, "heldback_size": 10**12}
        requests: dict[str, dict[str, Any]] = {
            "An endless body": {**as_csv, "content": itertools.repeat(b"0" * 2**20)},
            "40 MB of JSON": {**as_json, "content": b" " * 40 * 2**20},
            "JSON nested 1,000,000 deep": {**as_json, "content": b"[" * 1_000_000},
            "JSON of 10,000,000 lists": {**as_json, "content": b"[" + b"[]," * 10_000_000 + b"[]]"},
            "JSON of 15,000,000 numbers": {**as_json, "content": b"[" + b"1," * 15_000_000 + b"1]"},
            "10 GB in gzip, as a submission": {**as_csv, "content": bomb},
            "10 GB in gzip, as a solution": {
                **creation,
                "data": {"settings": '{"slug": "bomb"}'},
                "files": {"solution": bomb},
            },
            "A synthetic pool of 10¹² rows": {**creation, "json": {"slug": "huge", "synthetic": absurd}},
        }
        for work, request in requests.items():
            start = time.perf_counter()
            response = server.http.post(**request)
            seconds = time.perf_counter() - start
            assert response.is_client_error
            yield Finding(work, f"{response.status_code} in {seconds:.2f} s", "about 1 s", seconds < 1.5)
        yield Finding("Peak memory over those refusals", f"{peak_megabytes(server):,.0f} MB")
