"""What the bot can do for one audience: its sources, with questions that their pages answer."""

from collections.abc import Sequence
from itertools import zip_longest

from sqlalchemy import Connection

from bot.answer.replies.lookup import Lookup
from bot.answer.types import Written
from bot.answer.wording import counted, literal
from knowledge.catalog import overview
from knowledge.document import Hit, PageKey
from knowledge.search.snapshot import Snapshot
from knowledge.text import keywords

_EXAMPLES = 4
_PAGES_TRIED = 12
_SOURCES_LISTED = 20
_LONGEST = 90  # In characters.
_STANDS_ALONE = 3  # Terms. "How does it work?" means nothing without its page.
_A_NAME = 4  # Words. A longer title is often a sentence.
_ALSO = (
    "I can also find a page, sum one up, say what changed in it, and tell you whom to ask. If I "
    "get something wrong, say so, or ask for a person."
)


async def describe(lookup: Lookup) -> Written:
    snapshot = lookup.snapshot
    sizes = await lookup.read(overview.counts, snapshot.rule_ids, snapshot.sources)
    if not sizes:
        return Written("I answer questions from the company's pages, but can show none here.", [])
    questions = await lookup.read(example_questions, snapshot)
    lines = ["I answer questions from these sources, and link to what I used:", ""]
    lines += [f"- {n}: {counted(size, 'page')}" for n, size in sizes.items()][:_SOURCES_LISTED]
    if questions:
        lines += ["", "You could ask:", "", *(f"- {literal(each)}" for each in questions.values())]
    return Written("\n".join([*lines, "", _ALSO]), [], other_pages=tuple(questions))


def example_questions(db: Connection, snapshot: Snapshot) -> dict[PageKey, str]:
    """A few, each by the page that answers it. The sources take turns."""
    by_source = []
    for source in list(overview.counts(db, snapshot.rule_ids, snapshot.sources))[:_EXAMPLES]:
        pages = overview.newest(db, snapshot.rule_ids, source, _PAGES_TRIED)
        found = [(*asked, page) for page in pages if (asked := _question(snapshot.page(db, page)))]
        by_source.append(sorted(found, key=lambda each: each[0]))
    in_turns = [each for row in zip_longest(*by_source) for each in row if each]
    return {page: question for _, question, page in in_turns[:_EXAMPLES]}


def _question(hits: Sequence[Hit]) -> tuple[int, str] | None:
    """With its rank: best is a question that the page itself asks."""
    if not hits or hits[0].is_deprecated or not (title := hits[0].passage.title):
        return None
    if hits[0].is_conversation:  # Its title is someone's own message.
        return None
    asked = (hit.passage.section for hit in hits if hit.passage.section.endswith("?"))
    ranked = [
        *((0, each) for each in asked if len(keywords.terms(each)) >= _STANDS_ALONE),
        *([(1, f"What should I know about {title}?")] if len(title.split()) <= _A_NAME else []),
        (2, f"Summarise the {title} page"),
    ]
    return next((each for each in ranked if len(each[1]) <= _LONGEST), None)
