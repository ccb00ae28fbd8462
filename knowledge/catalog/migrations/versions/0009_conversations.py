"""For the web pages: conversations, the earlier versions of an answer, and fuller traces."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("answers", sa.Column("conversation", sa.Text))
    op.create_index("ix_answers_conversation", "answers", ["conversation"])
    op.add_column("uses", sa.Column("relevance", sa.Double, nullable=False, server_default="0"))
    for name in ("quote_start", "quote_end"):
        op.add_column("uses", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    op.add_column("sessions", sa.Column("notice", sa.JSON(none_as_null=True)))
    op.create_table(
        "versions",
        sa.Column("answer", sa.Text, primary_key=True),
        sa.Column("replaced_at", sa.Double, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("pages", sa.JSON, nullable=False),
        sa.Column("rules", sa.JSON(none_as_null=True)),
        sa.Column("is_by_model", sa.Boolean, nullable=False),
        sa.Column("votes_against", sa.Integer, nullable=False),
    )
