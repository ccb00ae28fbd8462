"""Each passage's language. The index's keywords are made anew, from the stored text and vectors."""

import sqlalchemy as sa
from alembic import op

from knowledge.text import language
from knowledge.text.markup import plain

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("passages", sa.Column("language", sa.Text, nullable=False, server_default="en"))
    db, foreign = op.get_bind(), []
    for key, text in db.execute(sa.text("SELECT id, text FROM passages")):
        if (found := language.of(plain(text))) != "en":
            foreign.append({"id": key, "language": found})
    if foreign:
        db.execute(sa.text("UPDATE passages SET language = :language WHERE id = :id"), foreign)
    op.execute(
        "INSERT INTO dirty (source, document) SELECT source, id FROM documents "
        "EXCEPT SELECT source, document FROM dirty"
    )
