"""Turn a chat model's stream into whole sentences that are cited, checked and safe to show.

A supported sentence is shown with its citation. A doubtful one is marked as not confirmed, and a
contradicted one gives way to the page's own words. None is left out.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.answer import links
from bot.answer.excerpts import excerpts
from bot.answer.types import Citation
from bot.answer.write import marks
from bot.answer.write.claims import Claim, Statement, Verdict, words_of
from bot.answer.write.judges import ClaimCheck
from bot.answer.write.pack import Extract
from knowledge.document import Hit
from knowledge.errors import UnusableError
from knowledge.models.chat import Cited
from knowledge.text import english, keywords
from knowledge.text.markup import LIST_MARK, fenced_runs, plain, sentences

NO_ANSWER, MISSING = "NO_ANSWER", "MISSING"
"""The model's word for no answer, and that after which it names a part that it left open."""
MAX_CHARACTERS = 11_000  # A Slack message holds 12,000, and the sources need room.

_MISSING = re.compile(rf"[\s*_]*(?:(?i:{MISSING})[*_]*:|{NO_ANSWER}\W*$)[*_ ]*")
_HEADING = re.compile(r"\s*(?:#+ .*|\*\*[^*.!?]+\*\*|.*:[*_]*)\s*")
_LONGEST_HEADING, _LONGEST_MARK, _LONGEST_QUOTE = 80, 80, 400  # In characters.
_FULL_STOP = re.compile(r"(?:[.!?:;。！？]|\|)?\s*$")
_END = re.compile(r"(?: ?\|)?\s*$")


@dataclass(frozen=True)
class Unit:
    """A sentence, a line or a whole block of code, as the model wrote it."""

    text: str
    is_code: bool = False


class Draft:
    """An answer that a chat model is still writing.

    Its sentences are released in order, and only while it is sound.
    """

    def __init__(
        self, question: str, extracts: Sequence[Extract], check: ClaimCheck, *, model_cites: bool
    ) -> None:
        self.raw = ""
        self.text = ""
        """All that has been released."""
        self.unverified: list[str] = []
        """The sentences that were marked or replaced."""
        self._question, self._check, self._model_cites = question, check, model_cites
        self._sections = [each.hits for each in extracts]
        self._spans: list[Cited] = []
        self._done = 0
        """How much of `raw` has been checked."""
        self._held = ""
        self._missing_line = ""
        self._supported = 0
        """How many sentences the passages bear out."""
        self.has_cited = False
        """The model itself has named a section."""
        self._denies = False
        self._cited_for: dict[Hit, str] = {}
        """In order of first use, the words that each passage was cited for."""

    @property
    def is_sound(self) -> bool:
        """At least half is supported. A bare "no" counts only from a model that cites."""
        may_deny = self.has_cited or not self._denies
        return self._supported >= max(len(self.unverified), 1) and may_deny

    @property
    def citations(self) -> list[Citation]:
        return [
            Citation(n, hit, _closest_excerpt(hit, words))
            for n, (hit, words) in enumerate(self._cited_for.items(), 1)
        ]

    @property
    def missing(self) -> str:
        """What the model says that it could not answer, unchecked."""
        return _MISSING.sub("", self._missing_line).strip("*_ \n")

    async def add(self, event: str | Cited) -> str:
        """Take more of the stream, and return whatever can now be shown."""
        if isinstance(event, str):
            self.raw += event
        else:
            self._spans.append(event)
        if self._model_cites and not any(span.start > self._done for span in self._spans):
            return ""  # Nothing can be settled yet, and a model sends an event for every word.
        for unit in list(_units(self.raw[self._done :]))[:-1]:
            if not self._is_settled(unit):
                break
            await self._take(unit)
        return self._release()

    async def finish(self) -> str:
        for unit in list(_units(self.raw[self._done :])):
            await self._take(unit)
        return self._release()

    def _is_settled(self, unit: Unit) -> bool:
        """True if nothing that is still to come can belong to the next unit to be checked."""
        end = self._done + len(unit.text)
        if self._model_cites:  # Citations come in order, but may trail the text by any distance.
            return any(span.start >= end for span in self._spans)
        after = self.raw[end:]
        may_be_a_mark = after[:1] in marks.OPENING and len(after) < _LONGEST_MARK
        is_open = unit.text.count("`") % 2 or unit.text.count("[") > unit.text.count("]")
        return "\n" in unit.text[-1] + after or not (may_be_a_mark or is_open)

    async def _take(self, unit: Unit) -> None:
        start, self._done = self._done, self._done + len(unit.text)
        is_in_that_line = self._missing_line and not self._missing_line.endswith("\n")
        if is_in_that_line or _MISSING.match(unit.text):
            self._missing_line += unit.text
            return
        if self._model_cites:
            own = (span for span in self._spans if span.start < self._done and span.end > start)
            named = [at for span in own for at in span.references]
        elif self._is_a_label(unit.text):
            raise UnusableError("The chat model copied its passages out instead of answering.")
        else:
            numbers = [] if unit.is_code else marks.numbers(unit.text)
            named = [n - 1 for n in numbers if 0 < n <= len(self._sections)]
        self.has_cited |= bool(named)
        self._held += await self._checked(unit, named)
        if len(self.text) + len(self._held) > MAX_CHARACTERS:
            raise UnusableError("The chat model's answer is too long for a chat message.")

    def _release(self) -> str:
        if not self.is_sound:
            return ""
        ready = self._held.rstrip()  # Trailing space waits, so that the text never ends in it.
        self._held = self._held[len(ready) :]
        ready = ready if self.text else ready.lstrip()
        self.text += ready
        return ready

    async def _checked(self, unit: Unit, named: Sequence[int]) -> str:
        """The unit as the reader gets it. `named` are the sections that the model cited for it."""
        bare = unit.text if unit.is_code else marks.removed(unit.text)
        if not any(map(str.isalnum, words_of(bare))):
            return bare
        claim = Claim.of(bare, self._question, self._sections, named)
        is_a_heading = not unit.is_code and self._is_a_heading(bare)
        verdict = await self._check.verdict(claim, by_literals_alone=is_a_heading)
        if verdict.standing != "supported":
            self.unverified.append(links.only_known(claim.words, ()))
            return self._marked(Unit(bare, unit.is_code), verdict)
        if not named and (is_a_heading or unit.is_code or not claim.tells_anything):
            self._denies |= not self._cited_for and bool(english.NEGATION.search(claim.words))
            return self._safe(bare)
        self._supported += 1
        cited = self._cite(claim.cited, claim.words)
        if unit.is_code:
            return f"{self._safe(bare)}{cited}\n"
        return _FULL_STOP.sub(lambda end: f" {cited}{end[0]}", self._safe(bare), count=1)

    def _marked(self, unit: Unit, verdict: Verdict) -> str:
        """A unit that the pages do not support, with their words beside it or in its place."""
        theirs = self._quoted(verdict.instead) if verdict.instead else ""
        note = f"(_Not confirmed._ The page says: {theirs})" if theirs else "(_Not confirmed._)"
        if unit.is_code:
            return f"{self._safe(unit.text)}{note}\n"
        said, end = _split_at_its_end(self._safe(unit.text))
        if verdict.standing == "doubtful":
            return f"{said} {note}{end}"
        opening = LIST_MARK.match(said) or re.match(r"\s*(?:\| ?)?", said)
        return f"{opening[0] if opening else ''}_In the page's own words:_ {theirs}{end}"

    def _quoted(self, statement: Statement) -> str:
        cited = self._cite([statement.hit], statement.words)
        words = statement.on_one_line
        if len(words) > _LONGEST_QUOTE:
            words = f"{statement.words[:_LONGEST_QUOTE].rsplit(' ', 1)[0]} …"
        return f"“{self._safe(words.replace('|', '/'))}” {cited}"

    def _cite(self, hits: Sequence[Hit], words: str) -> str:
        """Note what these passages are cited for, and return their marks."""
        for hit in hits:
            self._cited_for[hit] = f"{self._cited_for.get(hit, '')} {words}"
        return "".join(f"[{n}]" for n, hit in enumerate(self._cited_for, 1) if hit in hits)

    def _safe(self, markdown: str) -> str:
        known = {each for hit in self._cited_for for each in links.addresses(hit.passage.text)}
        return links.only_known(markdown, known)

    def _is_a_heading(self, line: str) -> bool:
        """It only says what follows: a heading, the line before a list, or a table's first row."""
        before = (self.text + self._held).rstrip("\n").rpartition("\n")[2]
        opens_a_table = line.startswith("|") and not before.startswith("|")
        return len(line) < _LONGEST_HEADING and (opens_a_table or bool(_HEADING.fullmatch(line)))

    def _is_a_label(self, line: str) -> bool:
        """A weak model goes on with the list that it was shown: "[2] Leave > Length"."""
        label = re.match(r"\s*\[\d+\] (.*)", line)
        openings = {hits[0].passage.place.partition(" > ")[0] for hits in self._sections}
        return label is not None and re.split(r" > | \(upd", label[1])[0].strip() in openings


def _units(text: str) -> Iterator[Unit]:
    """A mark after a full stop goes with the sentence before it. An open fence is closed."""
    for run, fence in fenced_runs(text):
        if fence is not None:
            ended = run if run.endswith("\n") else f"{run}\n"
            yield Unit(f"{ended}{fence}\n" if fence else ended, is_code=True)
            continue
        for line in run.splitlines(keepends=True):
            rest, is_a_row = line, line.startswith("|")
            for sentence in [line] if is_a_row else sentences(marks.blanked(line)):
                yield Unit(rest[: len(sentence)])
                rest = rest[len(sentence) :]


def _split_at_its_end(line: str) -> tuple[str, str]:
    """Its words, and the space or the edge of a table that follows them."""
    end = _END.search(line)
    return (line[: end.start()], end[0]) if end else (line, "")


def _closest_excerpt(hit: Hit, words: str) -> str:
    said = set(keywords.terms(words))
    written = [each.written for each in excerpts(hit.passage.text)] or [hit.passage.text]
    return max(written, key=lambda text: len(said.intersection(keywords.terms(plain(text)))))
