"""Events, tasks, their askers, and the append-only audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    pending = sa.text("payload IS NOT NULL")
    op.create_table(
        "owner", sa.Column("id", sa.Integer, primary_key=True, autoincrement=False), *_texts("team", "bot_user")
    )
    op.create_table(
        "events",
        sa.Column("id", serial, primary_key=True),
        sa.Column("identity", sa.Text, nullable=False, unique=True),
        *_texts("task"),
        sa.Column("received_at", sa.Double, nullable=False, index=True),
        sa.Column("payload", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_events_task", "events", ["task"])
    op.create_index("ix_events_pending", "events", ["id"], sqlite_where=pending, postgresql_where=pending)
    op.create_table(
        "tasks",
        sa.Column("key", sa.Text, primary_key=True),
        *_texts("record"),
        sa.Column("open", sa.Boolean, nullable=False, index=True),
        sa.Column("tidy_at", sa.Double, index=True),
    )
    op.create_table(
        "askers",
        *_texts("task", "person"),
        sa.Column("active_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("task", "person"),
    )
    op.create_index("ix_askers_recent", "askers", ["person", "active_at"])
    op.create_table(
        "audit",
        sa.Column("id", serial, primary_key=True),
        sa.Column("at", sa.Double, nullable=False, index=True),
        *_texts("team", "task", "card", "event", "person", "choice", "place", "action", "shown", "detail"),
        sa.Column("askers", sa.JSON, nullable=False),
    )
    op.create_index("ix_audit_card", "audit", ["card"])
    op.create_index("ix_audit_choice", "audit", ["choice"])
    _forbid_changes_to_audit()


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def _forbid_changes_to_audit() -> None:
    refusal = "'the audit trail is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("UPDATE", "DELETE"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        op.execute(
            f"CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE {refusal}; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE "
            "FUNCTION audit_refuse()"
        )
