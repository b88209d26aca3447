"""Make a pass be earned, let newer work clear a mark, time checks without a deadline, and count comparisons"""

import json
import math
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_HIGHER_IS_BETTER = {
    *("accuracy", "f1", "f_beta", "precision", "recall", "balanced_accuracy", "mcc", "quadratic_kappa"),
    *("r2", "pearson", "spearman", "roc_auc", "average_precision", "map_at_k", "exact_match"),
}
_SENT = """
    SELECT id, submissions.score, live_after FROM submissions LEFT JOIN scores
    ON scores.competition_id = submissions.competition_id AND submission_id = id AND round = :round
    WHERE submissions.competition_id = :own AND submissions.team_id = :team ORDER BY id
"""


def upgrade() -> None:
    _change_tables()
    connection = op.get_bind()
    # A pass used to mean only that no drop was found.
    for table in ("teams", "scores"):
        connection.execute(sa.text(f"UPDATE {table} SET held_up = NULL WHERE held_up"))
    connection.execute(sa.text("UPDATE ledgers SET checks_without_deadline = :no"), {"no": False})
    everything = (
        "SELECT id, rules, released_rounds, closed_at FROM competitions JOIN ledgers ON competition_id = id"
    )
    for competition_id, text, released, closed_at in connection.execute(sa.text(everything)).all():
        rules = json.loads(text)
        _number_answers(connection, competition_id)
        _follow_marks(connection, competition_id, rules, released, is_open=closed_at is None)
        if rules["pinned_mechanism"]["kind"] not in ("gaussian", "ladder"):
            rows = rules.get("scoring", {}).get("rows") or rules["test_size"] + rules["heldback_size"]
            _round_lines(connection, competition_id, max(3, len(str(rows))))


def _change_tables() -> None:
    op.add_column("ledgers", sa.Column("first_submission_at", sa.Double()))
    op.add_column(
        "ledgers",
        sa.Column("checks_without_deadline", sa.Boolean(), nullable=False, server_default=sa.true()),
    )
    op.add_column("teams", sa.Column("marked_id", sa.Integer()))
    op.add_column("submissions", sa.Column("answered_before", sa.Integer()))
    op.add_column("scores", sa.Column("is_confirmed", sa.Boolean()))
    op.drop_column("scores", "spread")
    op.drop_column("scores", "detectable")
    op.drop_column("teams", "shown_key")
    keys = ("round", "first_id", "second_id")
    op.create_table(
        "comparisons",
        sa.Column("competition_id", sa.String(length=32), nullable=False),
        *(
            sa.Column(name, sa.Integer(), autoincrement=False, nullable=False)
            for name in (*keys, "team_id", "day")
        ),
        sa.ForeignKeyConstraint(
            ["competition_id"],
            ["competitions.id"],
            name=op.f("fk_comparisons_competitions"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("competition_id", *keys, name=op.f("pk_comparisons")),
    )


def _number_answers(connection: sa.Connection, competition_id: str) -> None:
    query = "SELECT id FROM submissions WHERE competition_id = :own AND NOT blind AND NOT late ORDER BY id"
    ids = connection.scalars(sa.text(query), {"own": competition_id}).all()
    if rows := [{"own": competition_id, "id": each, "before": at} for at, each in enumerate(ids)]:
        change = "UPDATE submissions SET answered_before = :before WHERE competition_id = :own AND id = :id"
        connection.execute(sa.text(change), rows)


def _follow_marks(
    connection: sa.Connection, competition_id: str, rules: Any, released: int, is_open: bool
) -> None:
    """A marked team's line goes to its newer work, and its default finals to entries that were not marked."""
    query = "SELECT team_id, submission_id FROM scores WHERE competition_id = :own AND NOT held_up"
    marks = connection.execute(sa.text(query), {"own": competition_id}).all()
    for team in {team for team, _ in marks}:
        marked, which = {each for of, each in marks if of == team}, {"own": competition_id, "team": team}
        changes: dict[str, Any] = {"marked_id": max(marked)}
        if is_open:  # the close fixed everything else
            changes |= _line(
                rules, connection.execute(sa.text(_SENT), {**which, "round": released}).all(), marked
            )
        _update_team(connection, which, changes)


def _line(rules: Any, sent: Any, marked: set[int]) -> dict[str, Any]:
    name, plugins = rules["metric_name"], rules.get("scoring", {}).get("plugins", [])
    is_higher = name in _HIGHER_IS_BETTER or any(
        each["name"] == name and each["higher_is_better"] for each in plugins
    )

    def score(loss: float) -> float:
        return 1 - loss if is_higher else math.sqrt(loss) if name in ("rmse", "rmsle") else loss

    def key(submission_id: int) -> float:
        return -scores[submission_id] if is_higher else scores[submission_id]

    scores = {
        row.id: row.score if row.live_after is None else score(row.live_after)
        for row in sent
        if row.score is not None
    }
    others = [row.id for row in sent if row.id not in marked] or [max(marked)]
    newer = [each for each in scores if each > max(marked)]
    best = min(newer or [each for each in others if each in scores], key=key, default=others[-1])
    shown = max(marked) if not newer else best if rules["rank_by"] == "best" else newer[-1]
    line = {
        "best_id": best,
        "best_key": key(best) if newer else None,
        "shown_id": shown,
        "shown_score": scores[shown],
    }
    return line | ({"latest_id": others[-1]} if sent[-1].id in marked else {})


def _round_lines(connection: sa.Connection, competition_id: str, digits: int) -> None:
    """So that a score from before ties with an equal one from now on. Receipts stay as they were sent."""
    names = ("best_key", "shown_score", "checked_score")
    query = f"SELECT id, {', '.join(names)} FROM teams WHERE competition_id = :own AND shown_id IS NOT NULL"
    for team, *values in connection.execute(sa.text(query), {"own": competition_id}).all():
        rounded = [each and float(f"{float(f'{each:.13g}'):.{digits}g}") for each in values]
        _update_team(
            connection, {"own": competition_id, "team": team}, dict(zip(names, rounded, strict=True))
        )


def _update_team(connection: sa.Connection, which: dict[str, Any], changes: dict[str, Any]) -> None:
    settings = ", ".join(f"{name} = :{name}" for name in changes)
    connection.execute(
        sa.text(f"UPDATE teams SET {settings} WHERE competition_id = :own AND id = :team"), which | changes
    )
