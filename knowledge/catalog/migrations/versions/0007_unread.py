"""The parts of a document that could not be read, and the files of a waiting question."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("documents", sa.Column("unread", sa.JSON(none_as_null=True)))
    op.add_column("inbox", sa.Column("files", sa.JSON(none_as_null=True)))
