"""Taking in a signed-in team's upload within its limits, for the API and the pages alike."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from trueboard.api import bodies
from trueboard.backend import Backend
from trueboard.competitions.pools import pool_key
from trueboard.competitions.service import rules_of
from trueboard.errors import Invalid, TooLarge, TooMany, Unsupported
from trueboard.files.predictions import Format, body_limit
from trueboard.sizes import LARGEST_JSON, LARGEST_MODEL
from trueboard.storage.records import Member
from trueboard.submissions import service
from trueboard.submissions.schemas import Envelope, Receipt

_MOST_WAITING_MODELS = 5


@contextmanager
def counting_refusals(backend: Backend, member: Member) -> Iterator[None]:
    """A refused upload is free of budget, so something else must stop a flood of them."""
    who = f"{member.competition_id}/{member.team_id}"
    backend.refused_uploads.check(who)
    try:
        yield
    except (Invalid, TooLarge, Unsupported):
        backend.refused_uploads.count(who)
        raise


async def takes_models(backend: Backend, member: Member) -> bool:
    key = member.competition_id
    return bool((backend.rules.peek(key) or await run_in_threadpool(rules_of, backend, key)).models)


async def limit_for(backend: Backend, member: Member, form: Format, batch: bool = False) -> int:
    if await takes_models(backend, member):
        return LARGEST_MODEL
    pool = backend.pools.peek(pool_key(member.competition_id, member.corrections)) or await run_in_threadpool(
        service.pool_for, backend, member
    )
    return body_limit(pool.shape, form, batch)


async def score(
    request: Request,
    backend: Backend,
    member: Member,
    content: Callable[[], bytes],
    form: Format,
    envelope: Envelope,
    *,
    most_bytes: int,
    batch: bool = False,
    attached: Sequence[UploadFile] = (),
) -> list[Receipt]:
    """`most_bytes` is what the content could unpack to. Large jobs queue apart, and stall no small one."""

    def work() -> list[Receipt]:
        files = [(each.filename or "", each.file.read()) for each in attached]
        return service.submit(backend, member, content(), form, envelope, batch, files)

    # Parsed JSON takes many times its size in memory.
    is_heavy = most_bytes > (LARGEST_JSON / 8 if form == "json" else LARGEST_JSON)
    run = bodies.run_heavy if is_heavy else bodies.run_light
    team = member.competition_id, member.team_id
    # A team's files are read one at a time, so that it can never take every thread or every place in the queue.
    turn = backend.turns.setdefault(team, asyncio.Lock())
    if await takes_models(backend, member):
        with _waiting_as_a_model(backend, team):
            async with turn:
                return await bodies.run_model(request, work)
    if form == "packed" and not is_heavy:
        return await run(request, work)
    async with turn:
        return await run(request, work)


@contextmanager
def _waiting_as_a_model(backend: Backend, team: tuple[str, int]) -> Iterator[None]:
    """The close waits for every model that is on time, so one team may not queue many slow ones."""
    if backend.waiting_models[team] >= _MOST_WAITING_MODELS:
        raise TooMany(
            f"Your team has {_MOST_WAITING_MODELS} models waiting. Send this once one of them is scored.",
            retry_after=5,
        )
    backend.waiting_models[team] += 1
    try:
        yield
    finally:
        backend.waiting_models[team] -= 1
