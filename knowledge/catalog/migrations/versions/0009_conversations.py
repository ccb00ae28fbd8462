"""For the web pages: conversations, the earlier versions of an answer, and fuller traces."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_WIDENED = {
    ("answers", "created_at"): (
        "created_at status cached input_tokens output_tokens milliseconds id"
    ),
    ("answers", "wording"): "wording asker person privacy",
    ("answers", "miss"): "miss gap privacy asker person wording created_at",
    ("uses", "document"): "source document role answer",
}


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
    for (table, name), columns in _WIDENED.items():
        op.drop_index(f"ix_{table}_{name}", table)
        op.create_index(f"ix_{table}_{name}", table, columns.split())
