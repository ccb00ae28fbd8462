"""The bot's tables. A change here needs a migration in `knowledge/catalog/migrations/versions`."""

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
    UniqueConstraint,
)

from knowledge.catalog.tables import flag

metadata = MetaData()


inbox = Table(
    "inbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    # The message's own fields, as `bot.chat.messages` describes them.
    Column("platform", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("asker", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("first_asked_at", Double),
    flag("is_deep"),
    Column("platform_data", JSON, nullable=False),
    Column("addressing", Text),
    Column("has_files", Boolean, nullable=False),
    Column("files", JSON(none_as_null=True)),
    Column("workflow", Text),
    Column("reply_url", Text),
    flag("is_own_chat"),
    Column("action", Text),
    Column("value", Text),
    Column("pressed_in", Text),
    Column("typed_question", Text),
    flag("is_native"),
    # How far the work on it has come.
    Column("received_at", Double, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("holder", Text),
    Column("due_at", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("turn_at", Double, nullable=False, server_default="0"),
    flag("is_quick"),
    flag("is_turned_away"),
    Column("result", Text),
    Column("person", Text),  # The sender's address, by which `forget` may look for the row.
    UniqueConstraint(
        "platform", "channel", "message_id", "kind", "is_deep", name="uq_inbox_message"
    ),
    Index("ix_inbox_thread", "platform", "channel", "thread"),
    Index("ix_inbox_asker", "asker", "received_at"),
    sqlite_autoincrement=True,  # A deleted row's id must not pass to another message.
)

replies = Table(
    "replies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("role", Text, nullable=False),
    Column("platform", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("message_id", Text, index=True),  # Null until the platform has confirmed it.
    Column("parent_id", Text, index=True),  # For a card, the message whose buttons it holds.
    Column("job", Integer, index=True),  # The row of the inbox that it replies to.
    Column("answer", Text, index=True),
    Column("created_at", Double, nullable=False),
    Index("ix_replies_place", "platform", "channel", "thread"),
)

answers = Table(
    "answers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("asker", Text, nullable=False),
    Column("audience", JSON, nullable=False),
    Column("question", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("trace", JSON, nullable=False),
    Column("person", Text, nullable=False, server_default=""),
    Column("wording", Text, nullable=False, server_default=""),
    Column("privacy", Text, nullable=False, server_default="private"),
    Column("generation", Text, nullable=False, server_default=""),
    flag("is_by_model"),
    flag("is_unsure"),
    flag("is_purged"),
    flag("is_withdrawn"),
    Column("revised_at", Double),
    Column("milliseconds", Integer, nullable=False, server_default="0"),
    Column("input_tokens", Integer, nullable=False, server_default="0"),
    Column("output_tokens", Integer, nullable=False, server_default="0"),
    flag("cached"),
    Column("intent", Text, nullable=False, server_default="question"),
    Column("miss", Text),
    Column("gap", Integer),
    Column("conversation", Text, index=True),
    # Each holds all that one report counts, so that the report need not read the wide rows.
    Index(
        "ix_answers_created_at",
        *("created_at", "status", "cached", "input_tokens", "output_tokens", "milliseconds", "id"),
    ),
    Index("ix_answers_wording", "wording", "asker", "person", "privacy"),
    Index("ix_answers_miss", "miss", "gap", "privacy", "asker", "person", "wording", "created_at"),
)

versions = Table(
    "versions",
    metadata,
    Column("answer", Text, primary_key=True),
    Column("replaced_at", Double, primary_key=True),
    Column("text", Text, nullable=False),
    Column("pages", JSON, nullable=False),
    Column("rules", JSON(none_as_null=True)),
    Column("is_by_model", Boolean, nullable=False),
    Column("votes_against", Integer, nullable=False),
)

reviews = Table(
    "reviews",
    metadata,
    Column("answer", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("experts", JSON, nullable=False),
    Column("reviewer", Text),
)

uses = Table(
    "uses",
    metadata,
    Column("answer", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("role", Text, nullable=False),
    Column("passage", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("document", Text, nullable=False),
    Column("score", Double, nullable=False),
    flag("is_basis"),
    Column("relevance", Double, nullable=False, server_default="0"),
    Column("quote_start", Integer, nullable=False, server_default="0"),
    Column("quote_end", Integer, nullable=False, server_default="0"),
    Index("ix_uses_document", "source", "document", "role", "answer"),
)

corrections = Table(
    "corrections",
    metadata,
    Column("answer", Text, primary_key=True),
    Column("marked_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("is_urgent", Boolean, nullable=False),
)

feedback = Table(
    "feedback",
    metadata,
    Column("answer", Text, primary_key=True),
    Column("giver", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("text", Text, nullable=False),
)

gaps = Table(
    "gaps",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("embedder", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    Column("checked", Text, nullable=False),
    flag("is_dismissed"),
    Column("assignee", Text),
    Column("likely_pages", JSON(none_as_null=True)),  # Null until the pages have been searched.
    sqlite_autoincrement=True,
)

channels = Table(
    "channels",
    metadata,
    Column("id", Text, primary_key=True),
    Column("settings", JSON, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("rule", Text),
    sqlite_autoincrement=True,
)

tallies = Table(
    "tallies",
    metadata,
    Column("name", Text, primary_key=True),
    Column("day", Integer, primary_key=True),
    Column("count", BigInteger, nullable=False),
)

contacts = Table(
    "contacts",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("email", Text, index=True),
    Column("conversation", Text, nullable=False),
    flag("is_personal"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("expires_at", Double, nullable=False),
    Column("sender", Text, nullable=False),
    Column("email", Text),
    Column("notice", JSON(none_as_null=True)),
)

proposals = Table(
    "proposals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("sender", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("question", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("readers", Text, nullable=False),
    Column("pages", JSON, nullable=False),
    Column("invited", JSON, nullable=False),
    Column("miss", Text),
    Column("state", Text, nullable=False),
)

muted = Table("muted", metadata, Column("person", Text, primary_key=True))

choices = Table(
    "choices",
    metadata,
    Column("person", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

chat_changes = Table(
    "chat_changes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("subject", Text, nullable=False),  # A person or a channel, as "platform:id".
    sqlite_autoincrement=True,
)

look_ups = Table(
    "look_ups",
    metadata,
    Column("subject", Text, primary_key=True),  # As in `chat_changes`.
    Column("kind", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("value", Text, nullable=False),  # As JSON.
)

requests = Table(  # `bot.store.requests.Request` describes the columns.
    "requests",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("answer", Text, nullable=False, index=True, unique=True),
    Column("platform", Text, nullable=False),
    Column("asker", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("privacy", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("experts", JSON, nullable=False),
    Column("passed_by", JSON, nullable=False),
    Column("holder", Text, nullable=False),
    Column("reply", Text, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("waiting_since", Double),
    Column("nudges", Integer, nullable=False),
    Column("first_reply_at", Double),
    Column("resolved_at", Double),
    Column("ticket", Text),
    Index("ix_requests_thread", "platform", "channel", "thread"),
    sqlite_autoincrement=True,
)

passage_pairs = Table(  # `bot.store.findings.Pair` describes the columns.
    "passage_pairs",
    metadata,
    Column("one", Text, primary_key=True),
    Column("other", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("one_excerpt", Integer, nullable=False),
    Column("other_excerpt", Integer, nullable=False),
    Column("likeness", Double, nullable=False),
)

dismissed_findings = Table("dismissed_findings", metadata, Column("key", Text, primary_key=True))

test_questions = Table(  # `bot.store.test_questions.Case` describes the columns.
    "test_questions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("question", Text, nullable=False),
    Column("wants", Text, nullable=False),
    Column("pages", JSON, nullable=False),
    Column("rejected", JSON, nullable=False),
    Column("speakers", JSON, nullable=False),
    Column("result", JSON(none_as_null=True)),
    Column("earlier_result", JSON(none_as_null=True)),
)
