from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competitions.pools import Pool, pool_of
from trueboard.competitions.service import Competition, rules_of
from trueboard.files.predictions import Format, PredictionReader
from trueboard.schemas import Page, Window, moment
from trueboard.storage.tables import releases, submissions
from trueboard.submissions.release import Delivery, Round, release
from trueboard.submissions.rows import PUBLIC_COLUMNS, public_fields
from trueboard.submissions.schemas import Envelope, Receipt, Release, Submission
from trueboard.teams.access import Member


def pool_for(backend: Backend, member: Member) -> Pool:
    return pool_of(backend, member.competition_id, rules_of(backend, member.competition_id))


def submit(
    backend: Backend, member: Member, content: bytes, form: Format, envelope: Envelope, batch: bool = False
) -> list[Receipt]:
    rules, pool = rules_of(backend, member.competition_id), pool_for(backend, member)
    reader = PredictionReader(pool.shape, in_order=rules.is_synthetic or envelope.order == "pool")
    evaluations = [pool.holdout.evaluate(each) for each in reader.read(content, form, batch)]
    for each in evaluations:  # whatever takes time is done before the lock, and remembered
        each.digest  # noqa: B018
        if rules.rounds and not envelope.blind:
            each.fold_losses(rules.rounds.rounds)
    _, receipts = release(
        backend.database, member.competition_id, rules, Delivery(member.token_hash, evaluations, envelope)
    )
    return receipts


def own_submissions(
    backend: Backend, member: Member, window: Window, newest_first: bool = False
) -> Page[Submission]:
    query = select(*PUBLIC_COLUMNS).filter_by(competition_id=member.competition_id, team_id=member.team_id)
    if window.after:
        query = query.where(
            submissions.c.id < window.after if newest_first else submissions.c.id > window.after
        )
    query = query.order_by(submissions.c.id.desc() if newest_first else submissions.c.id).limit(
        window.limit + 1
    )
    with backend.database.read() as connection:
        rows = connection.execute(query).mappings().all()
    return window.page([Submission(**public_fields(row)) for row in rows], lambda last: last.id)


def release_round(backend: Backend, competition: Competition, number: int | None) -> Release:
    ledger, _ = release(backend.database, competition.id, competition.rules, Round(number))
    window = Window(limit=1, after=(number or ledger.released_rounds) - 1)
    return past_releases(backend, competition, window).items[0]


def past_releases(backend: Backend, competition: Competition, window: Window) -> Page[Release]:
    query = select(releases).filter_by(competition_id=competition.id).where(releases.c.round > window.after)
    with backend.database.read() as connection:
        rows = connection.execute(query.order_by(releases.c.round).limit(window.limit + 1)).all()
    rounds = competition.rules.rounds
    items = [
        Release(
            round=row.round,
            entries=row.entries,
            width=rounds.width(row.entries) if rounds and row.entries else None,
            released_at=moment(row.released_at),
        )
        for row in rows
    ]
    return window.page(items, lambda last: last.round)
