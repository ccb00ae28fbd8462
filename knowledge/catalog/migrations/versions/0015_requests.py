"""Follow each question that is handed to a person, to its end."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "requests",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("platform", sa.Text, nullable=False),
        sa.Column("asker", sa.Text, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("thread", sa.Text, nullable=False),
        sa.Column("privacy", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("experts", sa.JSON, nullable=False),
        sa.Column("passed_by", sa.JSON, nullable=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("reply", sa.Text, nullable=False),
        sa.Column("opened_at", sa.Double, nullable=False),
        sa.Column("waiting_since", sa.Double),
        sa.Column("nudges", sa.Integer, nullable=False),
        sa.Column("first_reply_at", sa.Double),
        sa.Column("resolved_at", sa.Double),
        sa.Column("ticket", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_requests_answer", "requests", ["answer"], unique=True)
    op.create_index("ix_requests_status", "requests", ["status"])
    op.create_index("ix_requests_thread", "requests", ["platform", "channel", "thread"])
