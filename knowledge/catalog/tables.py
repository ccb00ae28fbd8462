"""The corpus's tables. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData()


def flag(name: str) -> Column[bool]:
    """A column that is false unless it is set."""
    return Column(name, Boolean, nullable=False, server_default=false())


state = Table(
    "state",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

sources = Table(
    "sources",
    metadata,
    Column("name", Text, primary_key=True),
    Column("policy", JSON, nullable=False),
    Column("requested_at", Double),
    Column("started_at", Double),
    Column("synced_at", Double),
    Column("error", Text),
    Column("counts", JSON),
    Column("failures_in_a_row", Integer, nullable=False, server_default="0"),
    Column("withhold_at", Double),
    Column("sweep_error", Text),
    Column("is_paused", Boolean, nullable=False, server_default=false()),
    Column("confirmed_at", Double),
    Column("stamp", Text, nullable=False, server_default=""),
)

rules = Table(
    "rules",
    metadata,
    Column("id", Text, primary_key=True),
    Column("layers", Text, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("source", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("origin", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("content_hash", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("rule_id", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("updated_at", Double),
    Column("author", Text, nullable=False),
    Column("links", JSON, nullable=False),
    Column("held", Boolean, nullable=False),
    Column("markdown", Text, nullable=False),
    Column("is_deprecated", Boolean, nullable=False, server_default=false()),
    Column("linked", Integer, nullable=False, server_default="0", index=True),
    Column("aliases", JSON),
    Column("labels", JSON),
    Column("unread", JSON(none_as_null=True)),
    flag("is_conversation"),
    Column("speakers", JSON(none_as_null=True)),
    Column("stored_at", Double, index=True),
    Column("fingerprint", Text),
    Column("embedding_priority", Double, index=True),  # Null once it is embedded.
    Column("review_at", Double),
    Column("addresses", JSON),
)

forgotten = Table(
    "forgotten",
    metadata,
    Column("speaker", Text, primary_key=True),
    Column("until", Double, nullable=False),
)

rereads = Table(
    "rereads",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("asked_at", Double, nullable=False),
)

withheld = Table(
    "withheld",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("path", Text, nullable=False),
    Column("layers", Text, nullable=False),
    Column("causes", JSON(none_as_null=True)),
    flag("is_listed"),
)

excluded_pages = Table(
    "excluded_pages",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("path", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
)

departures = Table(
    "departures",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("left_at", Double),  # Null for a purged page that its source still lists.
    Column("names", JSON, nullable=False),
    Column("whole", BigInteger),
    Column("sample", JSON, nullable=False),
    Column("last_rule", Text, nullable=False),
    Column("restrictions", Text, nullable=False),
    Column("causes", JSON, nullable=False),
    Column("successors", JSON, nullable=False),
)

names = Table(
    "names",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("name", BigInteger, primary_key=True, index=True),
    Column("title", Text),
    Column("is_new", Boolean, nullable=False, index=True),
)

edges = Table(
    "edges",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("passage", Text, primary_key=True),
    Column("name", BigInteger, primary_key=True, index=True),
    Column("kind", Text, nullable=False),
)

passages = Table(
    "passages",
    metadata,
    Column("id", Text, primary_key=True),
    Column("source", Text, nullable=False),
    Column("document", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("text_hash", Text, nullable=False, index=True),
    Column("title", Text, nullable=False),
    Column("headings", JSON, nullable=False),
    Column("anchor", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("labels", JSON),
    Column("language", Text, nullable=False, server_default="en"),
    Index("ix_passages_document", "source", "document"),
)

vectors = Table(
    "vectors",
    metadata,
    Column("text_hash", Text, primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

dirty = Table(
    "dirty",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
)

failures = Table(
    "failures",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("version", Text),
    Column("path", Text),
)

grants = Table(
    "grants",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("layers", Text, nullable=False),
    Column("doubt", Text, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("source", Text, primary_key=True),
    Column("id", Text, primary_key=True, index=True),
    Column("email", Text, index=True),
    Column("name", Text, nullable=False),
    Column("principals", JSON, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("details", JSON, nullable=False),
    sqlite_autoincrement=True,
)


purges = Table(
    "purges",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("names", JSON, nullable=False),
    Column("removed_at", Double),  # Set for a page that only left its source, and may come back.
)


changes = Table(
    "changes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_at", Double, nullable=False, index=True),
    Column("source", Text, nullable=False),
    Column("documents", JSON, nullable=False),
    Column("removed_passages", JSON(none_as_null=True)),
    sqlite_autoincrement=True,
)

# A verified answer's question and text are its row of `documents`, and its readers one of `grants`.
verified = Table(
    "verified",
    metadata,
    Column("id", Text, primary_key=True),
    Column("verified_by", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("review_at", Double, nullable=False),
    Column("subjects", JSON, nullable=False),
    flag("is_owner_asked"),
    flag("is_announced"),
    flag("is_disputed"),
)

cited_pages = Table(
    "cited_pages",
    metadata,
    Column("answer", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    flag("is_quoted"),
    flag("limits_readers"),
    flag("is_changed"),
    Column("last_rule", Text),  # The page's, when it was deleted.
)

retirements = Table(
    "retirements",
    metadata,
    Column("source", Text, primary_key=True),
    Column("document", Text, primary_key=True),
    Column("for_source", Text),
    Column("for_document", Text),
)

glossary = Table(
    "glossary",
    metadata,
    Column("term", Text, primary_key=True),
    Column("meaning", Text, primary_key=True),
)

history = Table(
    "history",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("source", Text, nullable=False),
    Column("document", Text, nullable=False),
    Column("noticed_at", Double, nullable=False, index=True),
    Column("old_at", Double),
    Column("new_at", Double, nullable=False),
    Column("sections", JSON, nullable=False),
    Index("ix_history_document", "source", "document"),
)
