"""For chat history as a source: who spoke in a document, who is forgotten, what to read again."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column(
        "documents",
        sa.Column("is_conversation", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.add_column("documents", sa.Column("speakers", sa.JSON(none_as_null=True)))
    op.create_table(
        "forgotten",
        sa.Column("speaker", sa.Text, primary_key=True),
        sa.Column("until", sa.Double, nullable=False),
    )
    op.create_table(
        "rereads",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, primary_key=True),
        sa.Column("asked_at", sa.Double, nullable=False),
    )
