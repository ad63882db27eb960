"""The tables as they are today. migrations/ builds them, and a test holds the two equal."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text, text

metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")

owner = Table(
    "owner",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("team", Text, nullable=False),
    Column("bot_user", Text, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("identity", Text, nullable=False, unique=True),
    Column("task", Text, nullable=False, index=True),
    Column("received_at", Double, nullable=False, index=True),
    # Null once handled. The row stays, so that a repeat of the event is known.
    Column("payload", Text),
    Index(
        "ix_events_pending",
        "id",
        sqlite_where=text("payload IS NOT NULL"),
        postgresql_where=text("payload IS NOT NULL"),
    ),
    sqlite_autoincrement=True,
)

tasks = Table(
    "tasks",
    metadata,
    Column("key", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("open", Boolean, nullable=False, index=True),
    Column("tidy_at", Double, index=True),
    # Which Slack messages show the task.
    Column("display", Text, nullable=False, server_default="{}"),
    Column("session", Text, index=True),
)

# Small JSON records that belong to no task, such as which reminder a person has.
documents = Table(
    "documents",
    metadata,
    Column("key", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

askers = Table(
    "askers",
    metadata,
    Column("task", Text, primary_key=True),
    Column("person", Text, primary_key=True),
    Column("active_at", Double, nullable=False),
    Index("ix_askers_recent", "person", "active_at"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("team", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("card", Text, nullable=False, index=True),
    Column("event", Text, nullable=False),
    Column("person", Text, nullable=False),
    Column("choice", Text, nullable=False, index=True),
    Column("place", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("askers", JSON, nullable=False),
    Column("shown", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("turn", Text, nullable=False, server_default=""),
)

# What each turn has cost. The columns are the fields of `core.spend.TurnCost`.
turns = Table(
    "turns",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("task", Text, nullable=False, index=True),
    Column("channel", Text, nullable=False),
    Column("session", Text, nullable=False, index=True),
    Column("askers", Text, nullable=False),
    Column("micros", BigInteger),
    Column("read_at", Double),
    Column("estimated", Boolean, nullable=False),
)

# The people in the audit trail, as Slack last named them.
names = Table(
    "names",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("display_name", Text, nullable=False),
    Column("at", Double, nullable=False),
)
