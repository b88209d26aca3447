"""The schema. Times are seconds since 1970 by the database's clock. A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
    false,
    true,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _of_competition() -> Column[Any]:
    return Column(
        "competition_id", String(32), ForeignKey("competitions.id", ondelete="CASCADE"), primary_key=True
    )


def _number(name: str) -> Column[Any]:
    """Part of a key that counts within one competition."""
    return Column(name, Integer, primary_key=True, autoincrement=False)


competitions = Table(
    "competitions",
    metadata,
    Column("id", String(32), primary_key=True),  # random, and never reused
    Column("slug", Text, nullable=False, unique=True),
    Column("title", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("rules", Text, nullable=False),  # JSON; never updated
    Column("registration", Text, nullable=False),
    Column("files", Text, nullable=False, server_default="[]"),  # JSON
    Column("invite_hash", LargeBinary),
    Column("private", Boolean, nullable=False, server_default=false()),
    Column("created_at", Double, nullable=False),
    Column("series_id", String(32), index=True),  # the id of the first competition of its series
    Column("teams_from_id", String(32), index=True),
    Column("phase", Text),
    # The highest ids that have been removed. None is used again, so an older page cannot act on a newcomer.
    Column("removed_team_id", Integer, nullable=False, server_default="0"),
    Column("removed_member_id", Integer, nullable=False, server_default="0"),
)

# A competition's lock is its row here. The row is small because every submission rewrites it.
ledgers = Table(
    "ledgers",
    metadata,
    _of_competition(),
    Column("answered", Integer, nullable=False),  # the charge against the budget
    Column("submissions", Integer, nullable=False),
    Column("teams", Integer, nullable=False),
    Column("released_rounds", Integer, nullable=False),
    Column("most_entries", Integer, nullable=False),
    Column("revision", Integer, nullable=False, server_default="0"),
    Column("scheduled_at", Double),  # of the next release
    Column("first_submission_at", Double),
    Column("checks_without_deadline", Boolean, nullable=False, server_default=true()),
    Column("starts_at", Double),
    Column("deadline", Double),  # the end of the last extension, if there is one
    Column("usual_deadline", Double),  # then that of the other teams
    Column("closed_at", Double),
    Column("team_quota", Integer),
    Column("daily_quota", Integer),
    Column("late", Boolean, nullable=False, server_default=false()),  # it goes on scoring after the close
    Column("corrections", Integer, nullable=False, server_default="0"),  # the version of the labels
    Column("announcements", Integer, nullable=False, server_default="0"),
)

blobs = Table(
    "blobs",
    metadata,
    _of_competition(),
    Column("name", Text, primary_key=True),
    _number("part"),
    Column("content", LargeBinary, nullable=False),
)

teams = Table(
    "teams",
    metadata,
    _of_competition(),
    _number("id"),
    Column("name", Text, nullable=False),
    Column("name_key", Text, nullable=False),
    Column("first_name_key", Text),  # once it is renamed: a roster may still call it so
    Column("extension", Double),  # its own deadline
    Column("disqualified", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("submissions", Integer, nullable=False),
    Column("day", Integer, nullable=False),
    Column("day_submissions", Integer, nullable=False),
    Column("stored_bytes", BigInteger, nullable=False, server_default="0"),
    Column("repeat_keys", Integer, nullable=False, server_default="0"),  # idempotency keys of mere repeats
    UniqueConstraint("competition_id", "name_key"),
)

# A line on the boards: a team's, or a baseline. Other tables call its id `line_id`.
entries = Table(
    "entries",
    metadata,
    _of_competition(),
    _number("id"),
    Column("team_id", Integer, nullable=False),  # 0 for the host
    Column("name", Text),
    Column("link", Text),
    Column("note", Text),
    Column("points", Double),  # for reaching this baseline
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
    Column("submissions", Integer, nullable=False, server_default="0"),  # that were on time
    Column("latest_id", Integer),
    Column("entry_id", Integer),  # what the next release of `rounds` will score
    Column("best_id", Integer),
    Column("best_key", Double),
    Column("shown_id", Integer),
    Column("shown_score", Double),
    Column("shown_low", Double),
    Column("shown_high", Double),
    Column("checked_id", Integer),
    Column("checked_score", Double),
    Column("checked_low", Double),
    Column("checked_high", Double),
    Column("held_up", Boolean),
    Column("marked_id", Integer),
    Column("first_pick", Integer),
    Column("second_pick", Integer),
    Column("admitted_id", Integer),  # a late submission that stands in for the finals
    Index(None, "team_id", "competition_id"),
)

# A person in a team. Competitions that share their teams have a row each, with the same token.
members = Table(
    "members",
    metadata,
    _of_competition(),
    _number("id"),
    Column("team_id", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("roster_id", Text),
    Column("from_roster", Boolean, nullable=False),
    Column("token_hash", LargeBinary, nullable=False),
    Column("issued_at", Double, nullable=False),
    Column("email", Text),  # whoever proves this address holds the seat too
    Column("mailed_at", Double),
    Column("gradebook", Text),  # JSON: the roster's cells by which a gradebook knows this person
    UniqueConstraint("token_hash", "competition_id"),
    Index(None, "email", "competition_id", unique=True),
)

# Hosts and assistants. As with members, a series shares the token, and the address holds the seat too.
staff = Table(
    "staff",
    metadata,
    _of_competition(),
    Column("email", Text, primary_key=True, index=True),
    Column("role", Text, nullable=False),
    Column("token_hash", LargeBinary, index=True),  # its creator has none but their account's
)

# Addresses that a team has asked in, where joining needs a verified address.
team_invitations = Table(
    "team_invitations",
    metadata,
    _of_competition(),
    _number("team_id"),
    Column("email", Text, primary_key=True),
)

# Who accepted the terms, as they were then. It outlives a member who is removed.
acceptances = Table(
    "acceptances",
    metadata,
    _of_competition(),
    _number("member_id"),
    Column("name", Text, nullable=False),
    Column("email", Text),
    Column("team", Text, nullable=False),
    Column("accepted_at", Double, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    _of_competition(),
    _number("number"),
    Column("labels", Integer, nullable=False),  # how many changed
    Column("note", Text),
    Column("corrected_at", Double, nullable=False),
)

announcements = Table(
    "announcements",
    metadata,
    _of_competition(),
    _number("number"),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("posted_at", Double, nullable=False),
)

submissions = Table(
    "submissions",
    metadata,
    _of_competition(),
    _number("id"),
    Column("team_id", Integer, nullable=False),
    Column("line_id", Integer, nullable=False, server_default="0"),
    Column("digest", LargeBinary, nullable=False),  # of the competition, the line and the predictions
    Column("unanswered", Integer, nullable=False, server_default="0"),  # rows
    Column("blind", Boolean, nullable=False),
    Column("note", Text),
    Column("created_at", Double, nullable=False),
    Column("score", Double),
    Column("low", Double),
    Column("high", Double),
    Column("improved", Boolean),
    Column("failed", Boolean, nullable=False, server_default=false()),  # a model, on unpublished rows
    Column("late", Boolean, nullable=False, server_default=false()),
    Column("answered_before", Integer),  # how many answers the mechanism had given by then
    Column("predictions", Text),  # the name of their blob
    # Secret until the competition closes:
    Column("test_score", Double, nullable=False),
    Column("population_score", Double, nullable=False),
    Column("unclipped_test_score", Double),
    Column("unclipped_population_score", Double),
    Column("metric_failed", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("digest", "blind"),
    Index(None, "team_id", "competition_id", "id"),
)

# Their contents are blobs.
attachments = Table(
    "attachments",
    metadata,
    _of_competition(),
    _number("team_id"),
    _number("submission_id"),
    Column("name", Text, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("attached_at", Double, nullable=False),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    _of_competition(),
    _number("team_id"),
    Column("key", Text, primary_key=True),
    Column("request_digest", LargeBinary, nullable=False),
    Column("submission_ids", Text, nullable=False),  # JSON
    sqlite_with_rowid=False,
)

mechanism_states = Table(
    "mechanism_states",
    metadata,
    _of_competition(),
    _number("line_id"),  # 0 for the state that all lines share
    Column("state", LargeBinary, nullable=False),  # zlib of little-endian doubles
)

releases = Table(
    "releases",
    metadata,
    _of_competition(),
    _number("round"),
    Column("entries", Integer, nullable=False),
    Column("released_at", Double, nullable=False),
    Column("automatic", Boolean, nullable=False, server_default=false()),
    Column("request_key", Text),  # the host's idempotency key
)

# A submission on the fold of each release. It is measured when it arrives, so a release only reads and reveals.
scores = Table(
    "scores",
    metadata,
    _of_competition(),
    _number("submission_id"),
    _number("round"),
    Column("line_id", Integer, nullable=False),
    # Secret until that release:
    Column("loss", Double, nullable=False),
    Column("live_before", Double),
    Column("live_after", Double),
    Column("p_value", Double),
    Column("is_confirmed", Boolean),
    # Set by that release, if this was its line's entry:
    Column("score", Double),
    Column("low", Double),
    Column("high", Double),
    Column("held_up", Boolean),
    sqlite_with_rowid=False,
)

# The pairs that `versus` has compared on the live rows, after so many releases.
comparisons = Table(
    "comparisons",
    metadata,
    _of_competition(),
    _number("round"),
    _number("first_id"),
    _number("second_id"),
    Column("team_id", Integer, nullable=False),  # who asked first; 0 for a visitor
    Column("day", Integer, nullable=False),
)

# Predictions that are being written ahead of their answer.
uploads = Table(
    "uploads",
    metadata,
    _of_competition(),
    Column("id", Text, primary_key=True),
    Column("submissions", Integer, nullable=False),
    Column("touched_at", Double, nullable=False),
)

# A dataset outlives its competitions, since participants keep their files and what they have learnt.
datasets = Table(
    "datasets",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner_id", String(32), index=True),  # an account, or else the operator
    Column("name", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

# Each version of a dataset's table.
dataset_tables = Table(
    "dataset_tables",
    metadata,
    Column("id", String(32), primary_key=True),
    Column(
        "dataset_id", String(32), ForeignKey("datasets.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("row_count", Integer, nullable=False),
    Column("width", Integer, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("index_entry", LargeBinary, nullable=False),
)

dataset_parts = Table(
    "dataset_parts",
    metadata,
    Column("table_id", String(32), ForeignKey("dataset_tables.id", ondelete="CASCADE"), primary_key=True),
    _number("part"),
    Column("content", LargeBinary, nullable=False),
)

# The roles that one competition gave a table's rows.
dataset_uses = Table(
    "dataset_uses",
    metadata,
    _number("number"),
    Column(
        "table_id",
        String(32),
        ForeignKey("dataset_tables.id", ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    Column("competition_id", String(32), nullable=False, index=True),
    Column("series_id", String(32), index=True),  # where it hid rows: every host of the series inherits that
    Column("slug", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("deleted_at", Double),  # or the competition's close, if that came first
    Column("is_source", Boolean, nullable=False),  # it hid rows of the table, and did not only publish some
    Column("is_redivided", Boolean, nullable=False, server_default=false()),
    Column("is_exposed", Boolean, nullable=False, server_default=false()),
    Column("is_unseen_draw", Boolean, nullable=False, server_default=false()),
    Column("roles", LargeBinary, nullable=False),
    Column("pool_rows", LargeBinary),
)

# Competitions whose pools have rows in common, each pair both ways round.
shared_rows = Table(
    "shared_rows",
    metadata,
    Column("competition_id", String(32), primary_key=True),
    Column("other_id", String(32), primary_key=True),
)

# Each process's oldest unanswered upload to a competition. The close waits for those that were on time.
holds = Table(
    "holds",
    metadata,
    Column("process", Text, primary_key=True),
    Column("slug", Text, primary_key=True),
    Column("oldest", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
)

credentials = Table(
    "credentials",
    metadata,
    Column("name", Text, primary_key=True),
    Column("token_hash", LargeBinary, nullable=False),
)

# A person who has proved their address.
accounts = Table(
    "accounts",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("email", Text, nullable=False, unique=True),
    Column("may_create", Boolean, nullable=False),
    Column(
        "session_key", LargeBinary, nullable=False, unique=True
    ),  # stands in for a token's hash in sessions
    Column("token_hash", LargeBinary, unique=True),
    Column("created_at", Double, nullable=False),
)

# A link stands for an address that it was mailed to, or else for a token.
sign_in_links = Table(
    "sign_in_links",
    metadata,
    Column("link_hash", LargeBinary, primary_key=True),
    Column("email", Text),
    Column("token_hash", LargeBinary),
    Column("path", Text, nullable=False),  # the page that it leads to
    Column("expires_at", Double, nullable=False),
)

# A row for each token that a browser has signed in with. It counts for nothing once that token is replaced.
sessions = Table(
    "sessions",
    metadata,
    Column("session_hash", LargeBinary, primary_key=True),
    Column("token_hash", LargeBinary, primary_key=True),
    Column("expires_at", Double, nullable=False),
)
