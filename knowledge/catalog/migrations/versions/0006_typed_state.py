"""Give typed columns and tables to what stood in JSON, or in the ending of a message's id.

The inbox gets a column for each field of a message. Every sent message goes into `replies`, and
every expert's check into `reviews`. The corpus gets its log of changes.
"""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_BATCH = 1000
_INBOX_TEXTS = ("addressing", "workflow", "reply_url", "action", "value", "pressed_in", "result")
_INBOX_FLAGS = ("is_deep", "is_own_chat", "is_native", "is_turned_away")
_ANSWER_FLAGS = ("is_by_model", "is_unsure", "is_purged", "is_withdrawn")
_QUESTIONS = ("direct", "mention", "follow_up", "overheard")
_SQLITE = {"sqlite_autoincrement": True}


def upgrade() -> None:
    _create_tables()
    _add_columns()
    db = op.get_bind()
    (found := sa.MetaData()).reflect(db, only=["inbox", "answers", "replies", "reviews"])
    _convert_inbox(db, found.tables["inbox"], found.tables["replies"])
    _convert_answers(db, *(found.tables[name] for name in ("answers", "reviews", "replies")))
    op.execute(
        "INSERT INTO replies (role, platform, channel, thread, message_id, parent_id, created_at) "
        "SELECT 'card', 'teams', '', '', card_id, reply_id, created_at FROM cards"
    )
    op.drop_table("cards")
    with op.batch_alter_table("answers") as answers:
        answers.drop_column("review")
    with op.batch_alter_table("inbox", table_kwargs=_SQLITE) as inbox:
        for index in ("ix_inbox_reply", "ix_inbox_reply_id", "ix_inbox_answer_id"):
            inbox.drop_index(index)
        for column in ("reply_channel", "reply_thread", "reply_id", "answer_id"):
            inbox.drop_column(column)
        inbox.alter_column("details", new_column_name="platform_data")
        inbox.create_unique_constraint(
            "uq_inbox_message", ["platform", "channel", "message_id", "kind", "is_deep"]
        )


def _create_tables() -> None:
    op.create_table(
        "changes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False, index=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("documents", sa.JSON, nullable=False),
        sa.Column("removed_passages", sa.JSON),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "replies",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(n, sa.Text, nullable=False) for n in ("role", "platform", "channel", "thread")),
        sa.Column("message_id", sa.Text, index=True),
        sa.Column("parent_id", sa.Text, index=True),
        sa.Column("job", sa.Integer, index=True),
        sa.Column("answer", sa.Text, index=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Index("ix_replies_place", "platform", "channel", "thread"),
    )
    op.create_table(
        "reviews",
        sa.Column("answer", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("experts", sa.JSON, nullable=False),
        sa.Column("reviewer", sa.Text),
    )


def _add_columns() -> None:
    with op.batch_alter_table("inbox", table_kwargs=_SQLITE) as inbox:
        inbox.drop_constraint("uq_inbox_message", type_="unique")
    for name in _INBOX_TEXTS:
        op.add_column("inbox", sa.Column(name, sa.Text))
    op.add_column("inbox", sa.Column("first_asked_at", sa.Double))
    op.add_column("answers", sa.Column("generation", sa.Text, nullable=False, server_default=""))
    for table, names in (("inbox", _INBOX_FLAGS), ("answers", _ANSWER_FLAGS)):
        for name in names:
            flag = sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
            op.add_column(table, flag)


def _in_batches(db: sa.Connection, table: sa.Table) -> Iterator[list[Any]]:
    query = sa.select(table).order_by(table.c.id).limit(_BATCH)
    rows = list(db.execute(query))
    while rows:
        yield rows
        rows = list(db.execute(query.where(table.c.id > rows[-1].id)))


def _write(db: sa.Connection, statement: sa.Executable, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(statement, rows)


def _convert_inbox(db: sa.Connection, inbox: sa.Table, replies: sa.Table) -> None:
    this = inbox.c.id == sa.bindparam("key")
    for rows in _in_batches(db, inbox):
        # An id that ends in a plus sign stood for no message, but for a second, private reply.
        seconds = [row for row in rows if row.message_id.endswith("+")]
        messages = [row for row in rows if not row.message_id.endswith("+")]
        _write(db, sa.update(inbox).where(this), list(map(_message, messages)))
        sent = [_reply(row, "reply", row.id) for row in messages if row.reply_channel is not None]
        for row in seconds:
            question = sa.select(inbox.c.id).where(
                *(inbox.c[name] == getattr(row, name) for name in ("platform", "channel")),
                inbox.c.message_id == row.message_id.partition("+")[0],
                inbox.c.kind == "question",
                inbox.c.is_deep == ("+deep" in row.message_id),
            )
            if job := db.scalar(question):
                db.execute(sa.delete(inbox).where(this), {"key": row.id})
            else:  # The question's own row has expired, so this one stands in for it.
                db.execute(sa.update(inbox).where(this), _message(row))
            if row.reply_channel is not None:
                sent.append(_reply(row, "private", job or row.id))
        _write(db, sa.insert(replies), sent)


def _message(row: Any) -> dict[str, Any]:
    message_id, *endings = row.message_id.split("+")
    details = row.details
    if "note" in endings:
        kind = "notice"
    elif "deleted" in endings:
        kind = "deletion"
    else:  # The row of a deleted question was emptied, and had the kind "deletion" too.
        kind = row.kind if row.kind in ("command", "press") else "question"
    data = {key: details[key] for key in ("team", "is_shared") if key in details}
    if row.platform == "teams":
        is_channel = row.channel.endswith(("@thread.tacv2", "@thread.skype"))
        data["conversation_type"] = details.get("conversation", "channel" if is_channel else None)
        data |= {"channel_type": details.get("type"), "object_id": details.get("object_id")}
    else:
        data["thread"] = details.get("thread")
    is_open = row.state in ("waiting", "working")
    return {
        "key": row.id,
        "message_id": message_id,
        "kind": kind,
        "is_deep": "deep" in endings,
        "text": details.get("say", row.text) if is_open else "",
        "details": data,
        "addressing": row.kind if kind == "question" and row.kind in _QUESTIONS else None,
        "workflow": details.get("workflow"),
        "first_asked_at": details.get("asked_at", row.received_at) if "deep" in endings else None,
        "is_own_chat": details.get("conversation") == "personal",
        "reply_url": details.get("response_url"),
        "action": details.get("action"),
        "value": details.get("value"),
        "pressed_in": details.get("reply"),
        "is_native": bool(details.get("is_native")),
        "is_turned_away": "busy" in details,
        "result": details.get("result"),
    }


def _reply(row: Any, role: str, job: int) -> dict[str, Any]:
    return {
        "role": role,
        "platform": row.platform,
        "channel": row.reply_channel,
        "thread": row.reply_thread or "",
        "message_id": row.reply_id,
        "job": job,
        "answer": row.answer_id,
        "created_at": row.received_at,
    }


def _convert_answers(
    db: sa.Connection, answers: sa.Table, reviews: sa.Table, replies: sa.Table
) -> None:
    this = sa.update(answers).where(answers.c.id == sa.bindparam("key"))
    for rows in _in_batches(db, answers):
        _write(db, this, list(map(_answer, rows)))
        _write(db, sa.insert(reviews), [_review(row) for row in rows if row.review])
        _write(db, sa.insert(replies), [draft for row in rows for draft in _drafts(row)])


def _answer(row: Any) -> dict[str, Any]:
    trace = row.trace
    return {
        "key": row.id,
        "generation": trace.get("generation", ""),
        # Where that was not recorded, its count of tokens is the best sign.
        "is_by_model": bool(trace.get("by_model", row.output_tokens)),
        "is_unsure": bool(trace.get("unsure")),
        "is_purged": bool(trace.get("purged")),
        "is_withdrawn": bool(trace.get("withdrawn")),
        "trace": {
            "query": trace.get("query", row.question),
            "confidence": trace.get("confidence"),
            "degraded": trace.get("degraded", []),
            "steps": trace.get("steps", []),
            "timings_ms": trace.get("timings_ms", {}),
        },
    }


def _review(row: Any) -> dict[str, Any]:
    return {
        "answer": row.id,
        "state": row.review,
        "subject": row.trace.get("subject", ""),
        "experts": row.trace.get("experts", []),
    }


def _drafts(row: Any) -> list[dict[str, Any]]:
    platform = row.asker.partition(":")[0]
    draft = {"role": "draft", "platform": platform, "answer": row.id, "created_at": row.created_at}
    return [
        {**draft, "channel": channel, "thread": "", "message_id": message_id}
        for channel, message_id in row.trace.get("drafts", ())
    ]
