"""The report of gaps: what people ask and the wiki does not answer. It names nobody."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.admin import grouping
from bot.admin.call import Call
from bot.answer.wording import linked, literal
from bot.app import App
from knowledge.access import Audience
from knowledge.catalog import answers, documents, gaps
from knowledge.catalog.documents import Card
from knowledge.errors import ModelError, NothingIndexedError

SHOWN = 10
_WORDINGS = 3
_FRESHENING = 1.5  # Seconds. The chores do what is left.


@dataclass(frozen=True)
class Gap:
    people: int
    questions: list[str]
    reasons: list[str]
    nearest: Card | None


async def report(
    app: App, audience: Audience | None, count: int = SHOWN, *, only_public: bool = False
) -> list[Gap]:
    with suppress(ModelError, NothingIndexedError, TimeoutError):
        async with asyncio.timeout(_FRESHENING):
            await grouping.group(app, batches=1)
            await grouping.close_answered(app, count)
    return await app.catalog.read(_read, audience, count, only_public, list(app.settings.sources))


def _read(
    db: Connection, audience: Audience | None, count: int, only_public: bool, sources: list[str]
) -> list[Gap]:
    found = []
    for gap in gaps.ranked(db, count, only_public=only_public):
        misses = gaps.misses(db, gap.id)
        allowed = ("public",) if only_public else ("public", "shared")
        shown = [each for each in misses if each.privacy in allowed]
        # Where a crowd asked in private, the shortest wording holds the least that is personal.
        examples = shown or sorted(misses, key=lambda each: len(each.question))[:1]
        wordings = {each.wording: each.question for each in examples}
        near = [
            use.page for each in examples for use in each.used("cited", "closest", "nearest")[:1]
        ]
        cards = documents.cards(db, near, audience, sources)
        # A reason may quote the answer.
        told = [
            each.id for each in shown if answers.may_see(db, each.pages("cited"), audience, sources)
        ]
        found.append(
            Gap(
                gap.people,
                list(wordings.values())[:_WORDINGS],
                [] if only_public else gaps.reasons(db, told)[:_WORDINGS],
                next((cards[page] for page in near if page in cards), None),
            )
        )
    return [gap for gap in found if gap.questions]


def describe(found: list[Gap]) -> str:
    lines = []
    for n, gap in enumerate(found, 1):
        first, *others = map(literal, gap.questions)
        lines.append(f"{n}. {first} ({gap.people:,} {'person' if gap.people == 1 else 'people'})")
        lines += [f"   - Also asked as {each}" for each in others]
        lines += [f"   - Not helpful, because {literal(each)}" for each in gap.reasons]
        if page := gap.nearest:
            owner = f"owner {literal(page.author)}" if page.author else "no known owner"
            lines.append(f"   - Nearest page: {linked(page.title, page.url)}, {owner}")
    return "\n".join(lines) or "No gaps."


async def command(call: Call) -> str:
    return describe(await report(call.app, call.audience))
