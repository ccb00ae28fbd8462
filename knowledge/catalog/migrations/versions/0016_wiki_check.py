"""Keep each page's own review date, and what the check of the wiki has found."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("documents", sa.Column("review_at", sa.Double))
    op.create_table(
        "passage_pairs",
        sa.Column("one", sa.Text, primary_key=True),
        sa.Column("other", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("one_excerpt", sa.Integer, nullable=False),
        sa.Column("other_excerpt", sa.Integer, nullable=False),
        sa.Column("likeness", sa.Double, nullable=False),
    )
    op.create_table("dismissed_findings", sa.Column("key", sa.Text, primary_key=True))
