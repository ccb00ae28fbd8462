"""Show a page as the bot read it, so that an admin can see why it does not answer."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection

from bot.admin.commands.context import CommandContext
from bot.admin.pages import PageNames
from bot.answer.wording import counted, date, literal
from ingest.chunk import PASSAGE_TOKENS, chunk
from ingest.formats import files, isolated, writing
from ingest.sources.documents import document_of
from ingest.sources.filing import filed_at
from knowledge.base import KnowledgeBase
from knowledge.catalog import documents, passages, sources
from knowledge.document import Document, Passage
from knowledge.errors import DocumentError, UsageError

_ROOM_IN_CHAT = 8000


async def command(context: CommandContext) -> str:
    """From chat, a page that the admin may not read is treated as one that does not exist."""
    if not context.argument:
        raise UsageError("Name the page: its address, its title or SOURCE:ID.")
    catalog, names = context.store.catalog, list(context.sources)
    known = await PageNames.of(catalog, names)
    named = set(known.every(context.argument))

    def read(db: Connection) -> tuple[Document, list[Passage]]:
        readable = documents.summaries(db, named, context.audience, names).values()
        if not readable and context.reader is None:
            _raise_if_it_failed(db, names, context.argument)
        pages = PageNames((each.source, each.id, each.title, each.url) for each in readable)
        source, key = pages.one(context.argument)
        [stored] = documents.load(db, source, [key])
        return stored.document, passages.of_documents(db, source, [key])

    return _described(*await catalog.read(read), in_shell=context.reader is None)


async def of_file(base: KnowledgeBase, file: Path) -> str:
    """Read a file as a sync would, and store nothing."""

    def content() -> bytes:
        files.check_size(file.stat().st_size)
        return file.read_bytes()

    try:
        page = await isolated.parse(file.name, await asyncio.to_thread(content))
    except (DocumentError, OSError) as error:
        cause = getattr(error, "strerror", error)
        raise DocumentError(f"{file.name} cannot be read: {cause}.") from error
    document = document_of(filed_at(page, file.name), "", file.name, "", page.updated_at)
    embedder = await base.embedder_of(await base.new_collection())
    limit = min(PASSAGE_TOKENS, embedder.max_tokens)
    cut = await asyncio.to_thread(chunk, document, embedder.count_tokens, limit)
    return _described(document, cut, in_shell=True)


def _raise_if_it_failed(db: Connection, names: Sequence[str], wanted: str) -> None:
    for name in names:
        for key, failure in sources.status(db, name).failures.items():
            if wanted in (key, f"{name}:{key}", failure.path):
                raise DocumentError(f"{wanted} cannot be read: {failure.reason}.")


def _described(document: Document, cut: Sequence[Passage], *, in_shell: bool) -> str:
    facts = {
        "Title": document.title,
        "Address": document.url,
        "Updated": document.updated_at and date(document.updated_at),
        "Owner": document.author,
        "Also known by": ", ".join(document.labels),
        "Not read": "; ".join(document.unread),
    }
    as_text = str if in_shell else literal
    parts = ["\n".join(f"{name}: {as_text(value)}" for name, value in facts.items() if value)]
    if not cut:
        return f"{parts[0]}\n\nIt holds no text, so it answers nothing."
    if in_shell:
        parts += ["=== Text ===", document.markdown.strip()]
        parts += [
            f"=== Passage {n} of {len(cut)}: {p.place} ===\n\n{p.text}"
            for n, p in enumerate(cut, 1)
        ]
        return "\n\n".join(parts)
    room = _ROOM_IN_CHAT
    for n, each in enumerate(cut):
        text = writing.joined(writing.code_block(each.text))
        part = f"**Passage {n + 1} of {len(cut)}:** {literal(each.place)}\n\n{text}"
        if (room := room - len(part)) < 0:
            parts.append(
                f"`footnote show` in the shell prints {counted(len(cut) - n, 'more passage')}."
            )
            break
        parts.append(part)
    return "\n\n".join(parts)
