"""Turn a chat model's stream into whole sentences that are cited, checked and safe to show."""

import re
from collections.abc import Iterator, Sequence

from bot.answer import links
from bot.answer.claims import verify
from bot.answer.claims.judge import ClaimCheck
from bot.answer.excerpts import excerpts
from bot.answer.types import Citation
from bot.answer.write.pack import Extract
from knowledge.document import Hit
from knowledge.errors import UnusableError
from knowledge.models.chat import Cited
from knowledge.text import keywords, language
from knowledge.text.markup import INLINE_CODE, fenced_runs, plain, sentences

MISSING = "MISSING"
"""After this word, the model names the part of the question that it could not answer."""
MAX_CHARACTERS = 11_000  # A Slack message holds 12,000, and the sources need room.

# A model that paraphrases keeps about this share of a passage's words. One that invents does not.
_SHARED_WORDS = 0.6
_WORTH_A_CITATION = 2  # So many words that no other cited passage has.
_CODE_OR_MARK = re.compile(
    rf"{INLINE_CODE.pattern}|[ \t]?\[(?P<numbers>\d{{1,3}}(?:, ?\d{{1,3}})*)\](?!\()"
)
_MISSING = re.compile(rf"[\s*_]*{MISSING}[*_]*:[*_ ]*", re.I)
_FIGURE = re.compile(r"\d")
_CLOSING = re.compile(r"(?:[.!?:;。！？]|\|)?\s*$")


class Draft:
    """An answer that a chat model is still writing.

    Its sentences are checked, given their citations and released in order. None is released until
    at least one has a citation.
    """

    def __init__(
        self, extracts: Sequence[Extract], check: ClaimCheck, *, model_cites: bool
    ) -> None:
        self.text = ""
        """All that has been released."""
        self.raw = ""
        self.rejected = 0
        self._hits = [hit for each in extracts for hit in each.hits]
        position_of = {hit.passage.id: at for at, hit in enumerate(self._hits)}
        self._positions = [[position_of[hit.passage.id] for hit in each.hits] for each in extracts]
        """For each extract, where its passages are among the hits."""
        self._missing_line = range(0)
        """Where in `raw` the model names what it could not answer."""
        self._check = check
        self._model_cites = model_cites
        self._spans: list[Cited] = []
        self._done = 0
        self._held = ""
        self._claims: dict[int, str] = {}
        """By position, in order of first use, what each cited passage was cited for."""

    @property
    def citations(self) -> list[Citation]:
        return [
            Citation(n, self._hits[at], _closest_excerpt(self._hits[at], claim))
            for n, (at, claim) in enumerate(self._claims.items(), 1)
        ]

    @property
    def missing(self) -> str:
        """What the model says that it could not answer, unchecked."""
        line = self.raw[self._missing_line.start : self._missing_line.stop]
        return _MISSING.sub("", line).strip("*_ \n")

    async def add(self, event: str | Cited) -> str:
        """Take more of the stream, and return whatever can now be shown."""
        if isinstance(event, str):
            self.raw += event
        else:
            self._spans.append(event)
        if self._model_cites:  # Citations come in order, but may trail the text by any distance.
            settled = max((span.start for span in self._spans), default=0)
        else:  # A mark may follow its sentence's full stop.
            settled = len(self.raw.rstrip("[], 0123456789")) - 1
        return await self._release(settled) if settled > self._done else ""

    async def finish(self) -> str:
        return await self._release(None)

    async def _release(self, settled: int | None) -> str:
        units = list(_units(self.raw[self._done :]))
        for unit, is_code in units if settled is None else units[:-1]:
            start, end = self._done, self._done + len(unit)
            if settled is not None and end > settled:
                break
            self._done = end
            if not is_code and _MISSING.match(unit):
                self._missing_line = range(start, end)
                continue
            if (
                self._missing_line
                and self._missing_line.stop == start
                and self.raw[start - 1] != "\n"
            ):
                self._missing_line = range(self._missing_line.start, end)
                continue
            if len(self.text) + len(self._held) + len(unit) > MAX_CHARACTERS:
                raise UnusableError("The chat model's answer is too long for a chat message.")
            spans = [span for span in self._spans if span.start < end and span.end > start]
            cited = [at for span in spans for at in span.references]
            self._held += await self._checked(unit, is_code, cited)
        if not self._claims:
            return ""
        # Trailing space waits for the next sentence, so the text never ends in it.
        ready = self._held.rstrip()
        self._held = self._held[len(ready) :]
        ready = ready if self.text else ready.lstrip()
        self.text += ready
        return ready

    async def _checked(self, unit: str, is_code: bool, cited: list[int]) -> str:
        """A sentence with its citation marks, or nothing if it fails the check.

        `cited` holds the positions of the extracts that the model cited for it.
        """
        if not self._model_cites and self._is_a_label(unit):
            raise UnusableError("The chat model copied its passages out instead of answering.")
        marked: list[int] = []

        def take_mark(match: re.Match[str]) -> str:
            if not match["numbers"]:
                return match[0]
            marked.extend(int(n) - 1 for n in match["numbers"].split(","))
            return ""

        bare = unit if is_code else _CODE_OR_MARK.sub(take_mark, unit)
        if not self._model_cites:
            cited = [at for at in marked if 0 <= at < len(self._positions)]
        is_invented = bool(marked and not cited and not self._model_cites)
        support = None if is_invented else await self._support(bare, self._narrowed(bare, cited))
        if support is None:
            self.rejected += 1
            return (
                "\n" if unit.endswith("\n") and not (self.text + self._held).endswith("\n") else ""
            )
        for at in support:
            self._claims[at] = f"{self._claims.get(at, '')} {bare}"
        known = {
            each for at in self._claims for each in links.addresses(self._hits[at].passage.text)
        }
        numbers = sorted(list(self._claims).index(at) + 1 for at in support)
        marks = "".join(f"[{n}]" for n in numbers)
        safe = links.only_known(bare, known)
        if is_code:
            return f"{safe}{marks}\n" if marks else safe
        return _CLOSING.sub(lambda end: f" {marks}{end[0]}", safe, count=1) if marks else safe

    def _is_a_label(self, unit: str) -> bool:
        """A weak model goes on with the list that it was shown: "[2] Leave > Length"."""
        label = re.match(r"\s*\[\d+\] (.*)", unit)
        openings = {hit.passage.place.partition(" > ")[0] for hit in self._hits}
        return label is not None and re.split(r" > | \(upd", label[1])[0].strip() in openings

    def _narrowed(self, sentence: str, extracts: list[int]) -> list[int]:
        """The model cites a section. Of its passages, these hold the sentence's words."""
        cited = []
        for extract in dict.fromkeys(extracts):
            left = set(keywords.terms(verify.claim(sentence)))
            held = {
                at: left.intersection(keywords.terms(self._hits[at].passage.search_text))
                for at in self._positions[extract]
            }
            for n in range(len(held)):
                gains = {at: len(terms & left) for at, terms in held.items()}
                best = max(gains, key=gains.__getitem__)
                if n and gains[best] < _WORTH_A_CITATION:
                    break
                cited.append(best)
                left -= held[best]
        return cited

    async def _support(self, sentence: str, cited: list[int]) -> list[int] | None:
        """The passages to cite for it, or None if it may not be shown."""
        said, everything = verify.claim(sentence), [hit.passage for hit in self._hits]
        if not cited and len(said) < 80 and said.endswith(":"):  # It only introduces a list.
            return None if verify.lacking(said, everything, self._check.question) else []
        cited = self._completed(sentence, said, cited)
        against = [everything[at] for at in cited] or everything
        theirs = against[0].language
        is_translated = bool(cited) and language.of(said, theirs) != theirs
        is_loose = verify.share_of_words(said, against) < _SHARED_WORDS
        if is_loose and not (self._model_cites or is_translated):
            return None
        return cited if await self._check.passes(said, against) else None

    def _completed(self, sentence: str, said: str, cited: list[int]) -> list[int]:
        """A sentence may join two passages and cite one. The other must add more than a figure."""
        everything = [hit.passage for hit in self._hits]
        addresses, words = links.addresses(sentence), _FIGURE.sub("", said)

        def wanted(these: list[int]) -> set[str]:
            own = [everything[at] for at in these]
            unheld = addresses.difference(*(links.addresses(each.text) for each in own))
            return unheld | verify.lacking(said, own, self._check.question) if cited else unheld

        def share(these: list[int]) -> float:
            return verify.share_of_words(words, [everything[at] for at in these])

        if len(cited) == len(everything) or not wanted(cited):
            return cited
        for at, passage in enumerate(everything):
            more = [*cited, at]
            adds = share(more) > share(cited) or addresses & links.addresses(passage.text)
            if adds and wanted(more) < wanted(cited):
                cited = more
        return cited


def _units(text: str) -> Iterator[tuple[str, bool]]:
    """Sentences, lines and whole code blocks, the last with their fences closed."""
    for run, fence in fenced_runs(text):
        if fence is None:
            for line in run.splitlines(keepends=True):
                yield from ((sentence, False) for sentence in sentences(line))
        else:
            ended = run if run.endswith("\n") else f"{run}\n"
            yield (f"{ended}{fence}\n" if fence else ended), True


def _closest_excerpt(hit: Hit, claim: str) -> str:
    said = set(keywords.terms(claim))
    written = [each.written for each in excerpts(hit.passage.text)] or [hit.passage.text]
    return max(written, key=lambda text: len(said.intersection(keywords.terms(plain(text)))))
