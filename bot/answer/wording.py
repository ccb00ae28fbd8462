"""The words around an answer, the same on every surface."""

import re
import time
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from bot.answer.types import Answer
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import Hit
from knowledge.text.cases import Case
from knowledge.text.glossary import Entry
from knowledge.text.markup import fenced_runs

FALLBACKS = {
    "rewrite": "The chat model could not rewrite the question, so I used the thread as it is.",
    "search": "The embedding model was unavailable, so I searched by keywords only.",
    "learning": "I'm still learning the wiki, so for now I find some pages only by their words.",
    "rerank": "The reranker was unavailable, so the ranking may be rougher.",
    "write": "The chat model gave no usable answer, so I quoted the pages instead.",
    "budget": "Today's token budget is used up, so I quoted the pages.",
    "verify": "I could not confirm all of this in the pages.",
    "verified": "The chat model could not check whether a verified answer fits.",
    "summary": "The chat model gave no summary.",
    "deep": "The chat model failed while digging deeper, so I used what I had found by then.",
}
UNSURE = "I'm not sure that this answers it:"
MAY_FIT = "I'm not sure that this answers it, since it was written for another question:"
ANOTHER_QUESTION = "This was written for another question:"
DECLINE = "I couldn't find an answer to that in the pages I can see."
DECLINE_IN_CHANNEL = "I found nothing on that in the pages this channel can see."
CANNOT_ACT = "I can't do that for you."
_MISS = re.compile("I'm not sure that this answers|I couldn't find an answer|I found nothing on")
_DEPENDS_ON = {"place": "where you work", "office": "your office", "hours": "your hours"}
_MAX_LINK = 500
_UNITS = (
    ("year", 365 * 86400),
    ("month", 30 * 86400),
    ("day", 86400),
    ("hour", 3600),
    ("minute", 60),
)


def fallbacks(degraded: Iterable[str]) -> str:
    return " ".join(FALLBACKS[step] for step in degraded)


def is_a_miss(reply: str) -> bool:
    """True for an unsure reply or a decline, as a program hands it back in a history."""
    return bool(_MISS.match(reply.removeprefix(CANNOT_ACT).strip()))


def depends_on(cases: Sequence[Case]) -> str:
    """Stands above a reply that shows several cases. Empty if there are none."""
    kind = re.sub(r"[^\w ]", " ", cases[0].kind) if cases else ""
    return f"That depends on {_DEPENDS_ON.get(kind, f'your {kind}')}." if kind else ""


def literal(text: str, limit: int = 200) -> str:
    """Someone's words as Markdown in which nothing is a link, a mention or emphasis."""
    line = " ".join(text.replace("`", "'").split())
    if len(line) > limit:
        line = f"{line[:limit]}…"
    return f"`{line or ' '}`"


def quoted(text: str, limit: int = 3000) -> str:
    """As `literal`, for words that may run over several lines."""
    return f"```\n{text[:limit].replace('```', '` ` `')}\n```"


def unanswered(part: str) -> str:
    """Ends a reply that answers only some of the question."""
    return f"I found no sure answer to {literal(part) if part else 'the rest of the question.'}"


def meanings(entries: Iterable[Entry]) -> str:
    """What the glossary says of a term. Empty if it says nothing."""
    return "\n\n".join(
        f"In the company's glossary, {literal(term)} is {literal(meaning)}."
        for term, meaning in entries
    )


def standing(answer: VerifiedAnswer) -> str:
    """Who verified it and when, and whatever should make a reader careful."""
    who = literal(answer.verified_by) if answer.verified_by else "a colleague"
    said = [f"Verified by {who} on {date(answer.verified_at)}."]
    if answer.is_overdue:
        said.append(f"Its review is overdue: it was due on {date(answer.review_at)}.")
    if answer.has_changed_page:
        said.append("A page that it cites has changed since then.")
    return " ".join(said)


def meant_command(name: str) -> str:
    return f"I don't know that command. Did you mean `/footnote {name}`?"


def linked(title: str, url: str) -> str:
    if not url.startswith(("http://", "https://")) or len(url) > _MAX_LINK:
        return literal(title)
    label = re.sub(r"[\[\]`*\\<>]", "", " ".join(title.split()))[:100] or "untitled"
    return f"[{label}]({quote(url, safe='%/:?#@!$&+,;=')})"


def within(markdown: str, limit: int) -> str:
    if len(markdown) <= limit:
        return markdown
    cut = markdown[: limit - 100]
    open_fence = list(fenced_runs(cut))[-1][1] or ""
    return f"{cut}\n{open_fence[:20]}\n… (cut at the limit of a message)"


def date(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def sources(answer: Answer) -> list[tuple[str, Hit]]:
    """Each cited section once, with all of its marks."""
    sections: dict[tuple[str, str], tuple[str, Hit]] = {}
    for each in answer.citations:
        key = each.hit.url, place(each.hit)
        sections[key] = f"{sections.get(key, ('',))[0]}[{each.n}]", each.hit
    return list(sections.values())


def about_the_closest(answer: Answer) -> str:
    """The line above the list of the closest pages."""
    if answer.is_withheld:
        return "These pages came closest:"
    return "From:" if answer.is_unsure else "These pages came closest, but don't seem to answer it:"


def place(hit: Hit) -> str:
    return (
        " › ".join(filter(None, (hit.passage.title, hit.passage.section))) or hit.passage.document
    )


def conversation(hit: Hit) -> str:
    """Where and when something was said in chat."""
    when = f" on {date(hit.updated_at)}" if hit.updated_at else ""
    return f"a conversation in {''.join(hit.passage.labels[:1]) or 'chat'}{when}"


def age(hit: Hit) -> str:
    if hit.is_conversation:
        return conversation(hit)
    facts = [f"updated {ago(hit.updated_at)}"] if hit.updated_at else []
    if hit.is_deprecated:
        facts.append("deprecated")
    return ", ".join(facts)


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
