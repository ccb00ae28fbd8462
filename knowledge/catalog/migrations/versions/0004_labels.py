"""What a page is known by beside its title."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("documents", "passages"):
        op.add_column(table, sa.Column("labels", sa.JSON))
