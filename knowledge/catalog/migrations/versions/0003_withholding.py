"""Pages that wait for an admin, links to a page, and what each answer rests on."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "withheld",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("layers", sa.Text, nullable=False),
    )
    op.add_column("documents", sa.Column("aliases", sa.JSON))
    op.add_column("sources", sa.Column("stamp", sa.Text, nullable=False, server_default=""))
    for table, name in (("uses", "is_basis"), ("contacts", "is_personal")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))

    # Whether a model wrote an answer was not recorded. Its count of tokens is the best sign.
    op.execute(
        "UPDATE uses SET is_basis = true WHERE role IN ('cited', 'closest') OR ("
        "role IN ('given', 'context') AND answer IN "
        "(SELECT id FROM answers WHERE output_tokens > 0 AND status = 'answered'))"
    )
    # These replies were left standing if a page that they did not cite has been hidden since.
    op.execute(
        "INSERT INTO corrections (answer, marked_at, due_at, attempts, is_urgent) "
        "SELECT id, 0, 0, 0, true FROM answers WHERE text <> '' "
        "AND created_at > (SELECT max(created_at) FROM answers) - 30 * 86400 "
        "AND id NOT IN (SELECT answer FROM corrections) AND id IN ("
        "SELECT answer FROM uses LEFT JOIN documents ON documents.source = uses.source "
        "AND documents.id = uses.document LEFT JOIN rules ON rules.id = documents.rule_id "
        "WHERE is_basis AND role IN ('given', 'context') "
        """AND coalesce(rules.layers, '') <> '[["everyone"]]')"""
    )
    op.execute("UPDATE contacts SET is_personal = true WHERE conversation LIKE 'a:%'")
    # A request used to count as met once a later sync had begun. Now that sync clears it.
    for column in ("requested_at", "confirmed_at"):
        op.execute(f"UPDATE sources SET {column} = NULL WHERE {column} <= started_at")
