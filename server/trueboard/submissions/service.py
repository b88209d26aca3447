from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import and_, select

from trueboard.backend import Backend
from trueboard.competitions import terms
from trueboard.competitions.pools import Pool, pool_of
from trueboard.competitions.service import Competition, find, rules_of
from trueboard.core.answer_key import Evaluation, Predictions
from trueboard.core.errors import Unreadable
from trueboard.core.lines import HOST
from trueboard.errors import Invalid, InvalidPredictions
from trueboard.files.cells import quoted
from trueboard.files.predictions import Format, PredictionReader, body_limit
from trueboard.schemas import Page, Window
from trueboard.sizes import LARGEST_MODEL
from trueboard.storage.records import Member, PublicRecord
from trueboard.storage.store import PUBLIC_COLUMNS, CompetitionRows
from trueboard.storage.tables import entries, scores, submissions
from trueboard.submissions import answering, attachments, model_files, quotas
from trueboard.submissions.delivery import Losses, prepare
from trueboard.submissions.schemas import Envelope, Receipt, Submission, public_fields
from trueboard.submissions.states import REMARKS, state_of


def pool_for(backend: Backend, member: Member) -> Pool:
    rules = rules_of(backend, member.competition_id)
    rules.require_plugins()
    return pool_of(backend, member.competition_id, rules, member.corrections)


def quotas_left(backend: Backend, competition: Competition, member: Member) -> tuple[int | None, int | None]:
    with backend.database.read() as connection:
        team = CompetitionRows(connection, competition.id).team_of(member)
    return quotas.left(team.counts, competition.ledger) if team else (None, None)


def largest_table(backend: Backend, competition: Competition) -> int:
    pool = pool_of(backend, competition.id, competition.rules, competition.ledger.corrections)
    return LARGEST_MODEL if competition.rules.models else body_limit(pool.shape, "table")


def submit(
    backend: Backend,
    member: Member,
    content: bytes,
    form: Format,
    envelope: Envelope,
    batch: bool = False,
    files: Sequence[tuple[str, bytes]] = (),
) -> list[Receipt]:
    terms.require_of_sender(backend, member)
    try:
        return _submit(backend, member, content, form, envelope, batch, files)
    except Invalid:
        if (
            member.team_id != HOST
        ):  # what is wrong with a file names hidden rows' ids, which wait for the start
            find(backend, member.slug).ledger.require_started("it takes no submissions")
        raise


def _submit(
    backend: Backend,
    member: Member,
    content: bytes,
    form: Format,
    envelope: Envelope,
    batch: bool,
    files: Sequence[tuple[str, bytes]],
) -> list[Receipt]:
    rules, pool = rules_of(backend, member.competition_id), pool_for(backend, member)
    attached = attachments.gather(files, content if form == "table" and not rules.models else b"")
    if rules.models:
        source = model_files.losses_of(backend, member.competition_id, rules, pool, content)
    else:
        reader = PredictionReader(pool.shape, in_order=rules.is_synthetic or envelope.order == "pool")
        evaluations = [_vetted(pool, each) for each in reader.read(content, form, batch)]
        source = iter([[Losses(each, each.digest) for each in evaluations]])
    while True:
        with suppress(answering.WouldBeTaken):
            return _deliver(backend, member, next(source), envelope, attached)


def _vetted(pool: Pool, predictions: Predictions) -> Evaluation:
    try:
        pool.holdout.vet(predictions)
    except Unreadable as error:
        where = (
            ""
            if error.row is None
            else f"At the id {quoted([pool.shape.ids.values[error.row].as_py()])}, the"
        )
        raise InvalidPredictions(f"{where or 'The'} metric {error}", reason="refused_by_metric") from error
    return pool.holdout.evaluate(predictions)


def _deliver(
    backend: Backend, member: Member, losses: list[Losses], envelope: Envelope, attached: attachments.Attached
) -> list[Receipt]:
    """They are against the labels that `member` knows of. After a correction, it measures them again."""
    rules = rules_of(backend, member.competition_id)
    while True:
        try:
            return answering.answer(backend, rules, prepare(rules, member, envelope, losses, attached))
        except answering.LabelsChanged as changed:
            member = member._replace(corrections=changed.corrections)
            key = pool_for(backend, member).holdout
            losses = [
                each._replace(evaluation=key.evaluate(key.restore(each.evaluation.as_bytes())))
                for each in losses
            ]


def own_submissions(
    backend: Backend, competition: Competition, member: Member, window: Window, newest_first: bool = False
) -> Page[Submission]:
    latest_release = and_(
        scores.c.competition_id == submissions.c.competition_id,
        scores.c.submission_id == submissions.c.id,
        scores.c.round == competition.ledger.released_rounds,
    )
    query = (
        select(scores.c.live_after, submissions.c.predictions, submissions.c.line_id, *PUBLIC_COLUMNS)
        .join_from(submissions, scores, latest_release, isouter=True)
        .where(submissions.c.competition_id == competition.id, submissions.c.team_id == member.team_id)
        .order_by(submissions.c.id.desc() if newest_first else submissions.c.id)
        .limit(window.limit + 1)
    )
    if window.after:
        query = query.where(
            submissions.c.id < window.after if newest_first else submissions.c.id > window.after
        )
    with backend.database.read() as connection:
        rows = connection.execute(query).all()
        attached = attachments.names_by_submission(connection, competition.id, member.team_id)
        own = {
            each.id: each for each in CompetitionRows(connection, competition.id).entries_of(member.team_id)
        }
        ours = {"competition_id": competition.id, "team_id": member.team_id}
        admitted = set(connection.scalars(select(entries.c.admitted_id).filter_by(**ours)))
    items = []
    for live_loss, stored_as, line_id, *public in rows:
        record = PublicRecord(*public)
        state = (
            "admitted" if record.id in admitted else state_of(record, competition, own[line_id].line.entry_id)
        )
        items.append(
            Submission(
                **public_fields(record),
                attachments=attached.get(record.id, []),
                entry=own[line_id].name,
                state=state,
                remark=REMARKS[state],
                live_score=record.score
                if live_loss is None
                else competition.rules.mechanism.shown(live_loss).score,
                has_predictions=stored_as is not None and not competition.rules.models,
            )
        )
    return window.page(items, lambda last: last.id)
