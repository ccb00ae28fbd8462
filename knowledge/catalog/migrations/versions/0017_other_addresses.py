"""Keep the addresses that a page gives itself, so that links to them do not count as broken."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("documents", sa.Column("addresses", sa.JSON))
