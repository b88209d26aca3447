"""Requests within the limits that could cost a server dearly. Each function sets one up and returns it."""

import gzip
import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import openpyxl
import pandas as pd

from tests.pools import post
from tests.servers import Server, bearer

Load = Callable[[], list[httpx.Response]]

MILLION = {"test_size": 500_000, "heldback_size": 500_000}


def _uploads(
    server: Server, body: bytes, copies: int = 1, media_type: str = "text/csv", **settings: object
) -> Load:
    slug = server.create(**settings)
    token = server.team(slug).token
    post(server, slug, token, b"")  # loads the pool

    def send() -> list[httpx.Response]:
        with ThreadPoolExecutor(copies) as threads:
            return list(threads.map(lambda _: post(server, slug, token, body, media_type), range(copies)))

    return send


def wide_rows(server: Server) -> Load:
    header = ",".join(["id", *(f"c{number}" for number in range(19_999))])
    return _uploads(server, f"{header}\n{'1,' * 19_999}1\n".encode(), copies=8)


def many_rows(server: Server) -> Load:
    return _uploads(server, gzip.compress(b"id,label\n" + b"1,0\n" * 32_000_000), copies=2, synthetic=MILLION)


def many_lines(server: Server) -> Load:
    return _uploads(server, gzip.compress(b'{"id":1,"label":0}\n' * 5_000_000), synthetic=MILLION)


def many_parquet_rows(server: Server) -> Load:
    return _uploads(
        server, pd.DataFrame({"id": np.zeros(32_000_000, np.int8)}).to_parquet(), synthetic=MILLION
    )


def far_cells(server: Server) -> Load:
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CA1048576"] = 1
    book.save(content := io.BytesIO())
    return _uploads(server, content.getvalue(), synthetic=MILLION)


def honest_json(server: Server) -> Load:
    frame = pd.DataFrame({"id": np.arange(1_000_000), "prediction": 1})
    body = frame.to_json(orient="records").encode()
    return _uploads(server, body, media_type="application/json", synthetic=MILLION)


def json_batch(server: Server) -> Load:
    slug = server.create(synthetic={"test_size": 7500, "heldback_size": 7500})
    one = '{"predictions":[' + "1," * 14_999 + "1]}"
    token, body = server.team(slug).token, '{"submissions":[' + ",".join([one] * 1000) + "]}"
    return lambda: [post(server, slug, token, body, "application/json", "/batch")]


def ladder_batch(server: Server) -> Load:
    slug = server.create(mechanism="ladder", synthetic=MILLION)
    token, body = server.team(slug).token, os.urandom(1000 * 125_000)
    return lambda: [post(server, slug, token, body, query="/batch")]


def final_board(server: Server) -> Load:
    slug = server.create()
    admin, at = bearer(server.admin_token), f"/competitions/{slug}"
    roster = "name\n" + "".join(f"team {number}\n" for number in range(3000))
    for team in server.http.post(f"{at}/roster", files={"file": roster.encode()}, headers=admin).json()[
        "items"
    ]:
        post(server, slug, team["token"], os.urandom(100)).raise_for_status()
    server.http.post(f"{at}/close", headers=admin).raise_for_status()

    def every_page() -> list[httpx.Response]:
        pages = [server.http.get(f"{at}/final")]
        while cursor := pages[-1].json()["next"]:
            pages.append(server.http.get(f"{at}/final", params={"cursor": cursor}))
        return pages

    return every_page


def sparse_tables(server: Server) -> Load:
    """A Markdown table's short rows are filled out to the width of its header."""
    table = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "a\n" * 250 + "\n"
    slug = server.create()

    def write_and_show() -> list[httpx.Response]:
        changes = {"description": table * 6}
        edited = server.http.patch(f"/competitions/{slug}", json=changes, headers=bearer(server.admin_token))
        return [edited, server.http.get(f"{server.url}/competitions/{slug}")]

    return write_and_show


def repeated_release(server: Server) -> Load:
    slug = server.create(mechanism={"kind": "rounds", "rounds": 4})
    post(server, slug, server.team(slug).token, os.urandom(100)).raise_for_status()
    headers = bearer(server.admin_token, Idempotency_Key="the-same")
    return lambda: [server.http.post(f"/competitions/{slug}/releases", headers=headers) for _ in range(2)]


def repeats_with_new_keys(server: Server) -> Load:
    slug = server.create()
    token, body = server.team(slug).token, os.urandom(100)
    return lambda: [post(server, slug, token, body, Idempotency_Key=f"key-{number}") for number in range(50)]


LOADS = {
    "One row of 20,000 columns, 8 at once": wide_rows,
    "32,000,000 rows in gzip, 2 at once": many_rows,
    "5,000,000 JSON Lines in gzip": many_lines,
    "32,000,000 rows in Parquet": many_parquet_rows,
    "A spreadsheet of two cells far apart": far_cells,
    "A batch of 1,000 on the Ladder with 1,000,000 rows": ladder_batch,
    "Every page of a final board of 3,000 teams": final_board,
    "A 9 KB description of sparse tables": sparse_tables,
    "A release sent twice with one key": repeated_release,
    "One submission sent 50 times with new keys": repeats_with_new_keys,
}
# These are real work, so only their cost to others has a target.
LONG_LOADS = {"1,000,000 predictions as pandas' JSON": honest_json, "A batch of 30 MB in JSON": json_batch}
