"""Answer in the pages' own words: the few sentences, list items or table rows that fit best."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.answer import links
from bot.answer.excerpts import Excerpt, excerpts
from bot.answer.types import Citation
from bot.answer.write import Written
from knowledge import ranking
from knowledge.cache import Cache
from knowledge.document import Hit, digest
from knowledge.markup import LINK, plain
from knowledge.models import Reranker

MAX_CHARACTERS = 700
PASSAGES = 3

# In logits, and tuned on the handbook and manuals sets.
_MARGIN = 4.5
_FURTHER_PASSAGE_MARGIN = 2.5
_PASSAGE_WEIGHT = 10
_COVERAGE_WEIGHT = 10
_MOST_SCORED = 18
_SHORT_PASSAGE = 260

_Key = tuple[int, int]
"""A passage's position, and an excerpt's position in it."""


async def quote(
    question: str, hits: Sequence[Hit], scorer: Reranker | None, cache: Cache
) -> Written:
    """Without a `scorer`, excerpts are chosen by the question's keywords."""
    pages = [_Page(hit, excerpts(hit.passage.text)) for hit in hits[:PASSAGES]]
    labelled = {
        (at, n): f"{page.hit.passage.section or page.hit.passage.title}: {plain(each.text)}"
        for at, page in enumerate(pages)
        for n, each in enumerate(page.excerpts)
    }
    behind = [_PASSAGE_WEIGHT * (hits[0].score - page.hit.score) for page in pages]
    scores = {
        key: _COVERAGE_WEIGHT * ranking.coverage(question, text) - behind[key[0]] - key[0]
        for key, text in labelled.items()
    }
    if scorer and len(scores) > 1:
        keys = sorted(scores, key=lambda key: -scores[key])[:_MOST_SCORED]
        judged = await _scored(scorer, cache, question, [labelled[key] for key in keys])
        scores = {
            key: ranking.logit(s) - behind[key[0]] for key, s in zip(keys, judged, strict=True)
        }
    return _compose(pages, scores, question) if scores else Written("", [])


async def _scored(scorer: Reranker, cache: Cache, question: str, texts: list[str]) -> list[float]:
    key = f"excerpts:{digest(scorer.name, question.casefold(), sorted(texts))}"
    if remembered := await cache.get(key):
        scores = json.loads(remembered)
    else:
        scores = await scorer.rerank(question, sorted(texts))
        await cache.put(key, json.dumps(scores).encode())
    by_text = dict(zip(sorted(texts), scores, strict=True))
    return [by_text[text] for text in texts]


@dataclass(frozen=True)
class _Page:
    hit: Hit
    excerpts: list[Excerpt]

    def with_leads(self, n: int) -> set[int]:
        lead = self.excerpts[n].lead
        return {n} if lead is None else {n} | self.with_leads(lead)

    def wishes(self, n: int) -> list[set[int]]:
        """What should be shown for this excerpt's sake, in falling order of need."""
        own = self.excerpts[n]
        others = list(enumerate(self.excerpts))
        introduced = [self.with_leads(at) for at, each in others if each.lead == n]
        wishes = [introduced[0] if introduced else self.with_leads(n), *introduced]
        if own.kind == "list":  # One step of five is no answer.
            wishes.append({at for at, each in others if each.block == own.block})
        return wishes

    def neighbours(self, n: int) -> list[set[int]]:
        """The sentences around it, which often hold the figure that it only announces."""
        own = self.excerpts[n]
        near = [at for at in (n + 1, n - 1) if 0 <= at < len(self.excerpts)]
        return [
            self.wishes(at)[0]
            for at in near
            if own.kind == "paragraph" and self.excerpts[at].block == own.block
        ]


def _compose(pages: list[_Page], scores: dict[_Key, float], question: str) -> Written:
    ranked = sorted(scores, key=lambda key: (-scores[key], key))
    (first_page, first), best = ranked[0], scores[ranked[0]]
    wanted = [(first_page, wish) for wish in pages[first_page].wishes(first)]
    # Where the passage ranked first is short, all of it is the context that a reader wants.
    if len(plain(pages[0].hit.passage.text)) < _SHORT_PASSAGE and pages[0].hit.passage.section:
        wanted += [(0, set(range(len(pages[0].excerpts))))] if first_page == 0 else []
    for at, n in ranked[1:]:
        if best - scores[at, n] <= (_MARGIN if at in (0, first_page) else _FURTHER_PASSAGE_MARGIN):
            wanted += [(at, wish) for wish in pages[at].wishes(n)]
    wanted += [(first_page, wish) for wish in pages[first_page].neighbours(first)]

    pages[first_page] = _made_to_fit(pages[first_page], wanted[0][1], question)
    chosen: dict[int, set[int]] = {}
    for at, wish in wanted:
        shown = {
            plain(pages[p].excerpts[n].text) for p, ns in chosen.items() if p != at for n in ns
        }
        if plain(pages[at].excerpts[max(wish)].text) in shown:  # Two pages say the same.
            continue
        trial = {**chosen, at: chosen.get(at, set()) | wish}
        if not chosen or len(_text(pages, trial, with_links=False)) <= MAX_CHARACTERS:
            chosen = trial
    text = _text(pages, chosen, with_links=True)
    if len(text) > MAX_CHARACTERS:
        text = _text(pages, chosen, with_links=False)
    citations = [
        Citation(number, pages[at].hit, _as_written(pages[at], ns))
        for number, (at, ns) in enumerate(chosen.items(), 1)
    ]
    return Written(text, citations)


def _made_to_fit(page: _Page, needed: set[int], question: str) -> _Page:
    """Shorten what must be shown but is too long, keeping the part that the question is about."""
    shortened = list(page.excerpts)
    while (
        excess := len(_part(replace(page, excerpts=shortened), needed, 1, False)) - MAX_CHARACTERS
    ) > 0:
        n = max(needed, key=lambda n: len(shortened[n].text))
        words = plain(shortened[n].text)
        room = max(len(words) - excess - len("…  …"), len(words) // 4)
        windows = (words[start : start + room] for start in range(0, len(words) - room + 40, 40))
        part = max(windows, key=lambda window: ranking.coverage(question, window))
        head = part if words.startswith(part) else f"… {part.split(' ', 1)[-1]}"
        text = head if words.endswith(part) else f"{head.rsplit(' ', 1)[0]} …"
        shortened[n] = replace(shortened[n], text=text if len(text) < len(words) else "")
    return replace(page, excerpts=shortened)


def _text(pages: list[_Page], chosen: dict[int, set[int]], *, with_links: bool) -> str:
    return "\n\n".join(
        _part(pages[at], ns, number, with_links)
        for number, (at, ns) in enumerate(chosen.items(), 1)
    )


def _part(page: _Page, chosen: set[int], number: int, with_links: bool) -> str:
    """The heading comes first, since it is often the condition: "Contractors", "Before 2024"."""
    passage = page.hit.passage
    text = f"**{(passage.section or passage.title)[:100]}**\n" if passage.section else ""
    previous = None
    for n in sorted(chosen):
        each = page.excerpts[n]
        if previous is not None:
            before = page.excerpts[previous]
            if each.kind == before.kind == "paragraph" and each.block == before.block:
                text += " " if previous == n - 1 else " … "
            else:
                text += "\n" if each.block == before.block or each.lead == previous else "\n\n"
        text += (
            each.text if with_links or each.kind == "code" else LINK.sub(r"\g<label>", each.text)
        )
        previous = n
    known = links.addresses(f"{passage.text} {passage.section}")
    ends_in_code = page.excerpts[max(chosen)].kind == "code"
    return links.only_known(text, known) + ("\n" if ends_in_code else " ") + f"[{number}]"


def _as_written(page: _Page, chosen: set[int]) -> str:
    """The stretch of the passage from the first excerpt shown to the last."""
    text, start, end = page.hit.passage.text, 0, 0
    for n, each in enumerate(page.excerpts[: max(chosen) + 1]):
        found = max(text.find(each.written, end), 0)
        start, end = found if n == min(chosen) else start, found + len(each.written)
    return text[start:end]
