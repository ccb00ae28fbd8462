"""Let replicas share their look-ups, and let a document be stored before it is embedded."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "look_ups",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.add_column("documents", sa.Column("embedding_priority", sa.Double))
    op.create_index("ix_documents_embedding_priority", "documents", ["embedding_priority"])
