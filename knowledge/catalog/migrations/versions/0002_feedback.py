"""Feedback, admins' controls and the page graph. An answer's passages become rows of their own."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from knowledge.document import digest
from knowledge.versions import says_it_is_deprecated

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _add_tables()
    db, tables = op.get_bind(), sa.MetaData()
    answers, uses = (sa.Table(name, tables, autoload_with=db) for name in ("answers", "uses"))
    last = ""
    while rows := db.execute(
        sa.select(answers).where(answers.c.id > last).order_by(answers.c.id).limit(500)
    ).all():
        db.execute(
            sa.update(answers).where(answers.c.id == sa.bindparam("key")), [*map(_row, rows)]
        )
        if used := [each for row in rows for each in _uses(row)]:
            db.execute(sa.insert(uses), used)
        last = rows[-1].id
    op.drop_column("answers", "passages")
    documents = sa.Table("documents", tables, autoload_with=db)
    openings = sa.select(
        *documents.c["source", "id", "title"], sa.func.substr(documents.c.markdown, 1, 1000)
    )
    for row in db.execute(openings).all():
        if says_it_is_deprecated(row.title, row[-1]):
            this = documents.c.source == row.source, documents.c.id == row.id
            db.execute(sa.update(documents).where(*this).values(is_deprecated=True))
    # Their front matter may mark them as deprecated. They are read again, and not embedded again.
    db.execute(sa.update(documents).where(documents.c.path.endswith(".md")).values(version=""))
    op.execute("UPDATE inbox SET text = '' WHERE state IN ('done', 'failed')")


def _row(row: Any) -> dict[str, Any]:
    """Whether a channel was public was not recorded, so all of these stay private."""
    alone = row.audience[0] if len(row.audience) == 1 else ()
    emails = [each.removeprefix("user:") for each in alone if each.startswith("user:")]
    return {
        "key": row.id,
        "person": emails[0] if emails else row.asker,
        "wording": digest(row.question.casefold()),
        "milliseconds": row.trace["timings_ms"]["total"],
        "input_tokens": row.trace["tokens"]["input"],
        "output_tokens": row.trace["tokens"]["output"],
        "cached": row.trace["cached"],
        "miss": "open" if row.status == "declined" else None,
    }


def _uses(row: Any) -> list[dict[str, Any]]:
    scores = row.trace["scores"]
    return [
        {
            "answer": row.id,
            "position": position,
            "role": "cited" if each["cited"] else "given" if each["id"] in scores else "closest",
            "passage": each["id"],
            "source": each["source"],
            "document": each["document"],
            "score": scores.get(each["id"], 0.0),
        }
        for position, each in enumerate(row.passages)
    ]


def _add_tables() -> None:
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("rule", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "cards",
        sa.Column("reply_id", sa.Text(), nullable=False),
        sa.Column("card_id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("reply_id"),
    )
    op.create_table(
        "channels",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "contacts",
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("conversation", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("platform", "id"),
    )
    op.create_index(op.f("ix_contacts_email"), "contacts", ["email"], unique=False)
    op.create_table(
        "corrections",
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("marked_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("is_urgent", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("answer"),
    )
    op.create_table(
        "edges",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("passage", sa.Text(), nullable=False),
        sa.Column("name", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("source", "document", "passage", "name"),
    )
    op.create_index(op.f("ix_edges_name"), "edges", ["name"], unique=False)
    op.create_table(
        "feedback",
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("giver", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("answer", "giver", "kind"),
    )
    op.create_table(
        "gaps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("embedder", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.Column("checked", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "names",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("name", sa.BigInteger(), nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("is_new", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("source", "document", "name"),
    )
    op.create_index(op.f("ix_names_is_new"), "names", ["is_new"], unique=False)
    op.create_index(op.f("ix_names_name"), "names", ["name"], unique=False)
    op.create_table(
        "purges",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("names", sa.JSON(), nullable=False),
        sa.Column("removed_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("source", "document"),
    )
    op.create_table(
        "sessions",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("hash"),
    )
    op.create_table(
        "tallies",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", "day"),
    )
    op.create_table(
        "uses",
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("passage", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("answer", "position"),
    )
    op.create_index("ix_uses_document", "uses", ["source", "document", "role"], unique=False)
    op.add_column("answers", sa.Column("person", sa.Text(), server_default="", nullable=False))
    op.add_column("answers", sa.Column("wording", sa.Text(), server_default="", nullable=False))
    op.add_column(
        "answers", sa.Column("privacy", sa.Text(), server_default="private", nullable=False)
    )
    op.add_column("answers", sa.Column("review", sa.Text(), server_default="", nullable=False))
    op.add_column("answers", sa.Column("revised_at", sa.Double(), nullable=True))
    op.add_column(
        "answers", sa.Column("milliseconds", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column(
        "answers", sa.Column("input_tokens", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column(
        "answers", sa.Column("output_tokens", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column(
        "answers", sa.Column("cached", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("answers", sa.Column("miss", sa.Text(), nullable=True))
    op.add_column("answers", sa.Column("gap", sa.Integer(), nullable=True))
    op.create_index("ix_answers_miss", "answers", ["miss", "gap"], unique=False)
    op.create_index(op.f("ix_answers_wording"), "answers", ["wording"], unique=False)
    op.add_column(
        "documents",
        sa.Column("is_deprecated", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column(
        "documents", sa.Column("linked", sa.Integer(), server_default="0", nullable=False)
    )
    op.create_index(op.f("ix_documents_linked"), "documents", ["linked"], unique=False)
    op.add_column("inbox", sa.Column("turn_at", sa.Double(), server_default="0", nullable=False))
    op.add_column(
        "inbox", sa.Column("is_quick", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.create_index(op.f("ix_inbox_answer_id"), "inbox", ["answer_id"], unique=False)
    op.create_index("ix_inbox_asker", "inbox", ["asker", "received_at"], unique=False)
    op.create_index(op.f("ix_inbox_reply_id"), "inbox", ["reply_id"], unique=False)
    op.add_column(
        "sources", sa.Column("is_paused", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("sources", sa.Column("confirmed_at", sa.Double(), nullable=True))
