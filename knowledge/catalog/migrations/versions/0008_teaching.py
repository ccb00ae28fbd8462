"""What people teach the bot: verified answers, a glossary, retired pages, and work on gaps."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "verified",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("verified_by", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("review_at", sa.Double, nullable=False),
        sa.Column("subjects", sa.JSON, nullable=False),
        _flag("is_owner_asked"),
        _flag("is_announced"),
        _flag("is_disputed"),
    )
    op.create_table(
        "cited_pages",
        sa.Column("answer", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, primary_key=True),
        _flag("is_quoted"),
        _flag("limits_readers"),
        _flag("is_changed"),
        sa.Column("last_rule", sa.Text),
    )
    op.create_table(
        "retirements",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, primary_key=True),
        sa.Column("for_source", sa.Text),
        sa.Column("for_document", sa.Text),
    )
    op.create_table(
        "glossary",
        sa.Column("term", sa.Text, primary_key=True),
        sa.Column("meaning", sa.Text, primary_key=True),
    )
    op.create_table(
        "history",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("noticed_at", sa.Double, nullable=False, index=True),
        sa.Column("old_at", sa.Double),
        sa.Column("new_at", sa.Double, nullable=False),
        sa.Column("sections", sa.JSON, nullable=False),
    )
    op.create_index("ix_history_document", "history", ["source", "document"])
    op.create_table(
        "proposals",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("sender", sa.Text, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("readers", sa.Text, nullable=False),
        sa.Column("pages", sa.JSON, nullable=False),
        sa.Column("invited", sa.JSON, nullable=False),
        sa.Column("miss", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_table("muted", sa.Column("person", sa.Text, primary_key=True))
    op.add_column("gaps", _flag("is_dismissed"))
    op.add_column("gaps", sa.Column("assignee", sa.Text))
    op.add_column("gaps", sa.Column("likely_pages", sa.JSON(none_as_null=True)))
    op.execute("UPDATE gaps SET checked = ''")  # So that chatter is taken out of the old ones.
    op.add_column("inbox", sa.Column("typed_question", sa.Text))
    op.add_column(
        "answers", sa.Column("intent", sa.Text, nullable=False, server_default="question")
    )


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
