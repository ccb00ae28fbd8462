"""Answer in the pages' own words: first what answers, and then what limits or rivals it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from bot.answer.quote import alternatives, procedure
from bot.answer.quote.quotation import Quotation, length
from bot.answer.quote.spots import Pinpointed, Spot
from bot.answer.tables.rows import Rows
from knowledge.document import Hit

MAX_CHARACTERS = 1440
"""With the notes that may follow a reply, that is about 1,500."""
# These were chosen on the four labelled handbooks, for a median reply of at most 650 characters.
_SHORT = 430  # Up to this length, more context costs a reader little.
_GUESS = 495
_LEAD_IN = 200
_AS_LIKELY, _CONTESTS, _RIVALS = 0.3, 0.13, 0.02  # Chances of further spots.
_THAT_STEP = 0.5  # From this chance, a long procedure is cut around the step that was asked for.
_MOST_PASSAGES, _MOST_GUESSES, _MOST_CASES = 4, 2, 6
_MANY_ROWS, _A_SAMPLE = 25, 5
_LIMITS = re.compile(
    r"\b(?:must|only|unless|except\w*|instead|provided|subject to|up to|at least|within|not"
    r"|need to|if)\b|n['’]t",
    re.I,
)
_ASKS_FOR_ALL = re.compile(r"\b(?:what are|which|list|all|what \w+( \w+)?s\b)", re.I)


def quote(found: Pinpointed, room: int = MAX_CHARACTERS) -> list[Quotation]:
    """Choose what a sure reply quotes."""
    if not found.spots or found.side_by_side:
        return _side_by_side(found, room)
    reply = _Reply(found, room, _MOST_PASSAGES)
    for hit in alternatives.hops(found):
        reply.add(next((each for each in found.spots if each.hit is hit), found.spots[0]), room)
    reply.add_rivals(_RIVALS, room)
    # Without a fitted model the order is rough, so less is left out.
    reply.add_context(min(_SHORT, room) if found.scale.is_fitted else room)
    return reply.chosen


def guess(found: Pinpointed) -> list[Quotation]:
    """Choose what an unsure reply quotes: a short excerpt, and a second only if it is as likely."""
    if not found.spots or found.side_by_side:
        return _side_by_side(found, 2 * _GUESS)
    is_a_table = found.spots[0].rows and found.spots[0].rows.finding == "unclear"
    reply = _Reply(found, _GUESS * (2 if is_a_table else 1), _MOST_GUESSES)
    reply.add_rivals(_CONTESTS, 2 * _GUESS)
    reply.add_rivals(_RIVALS, _GUESS)
    reply.add_context(_GUESS)
    return reply.chosen


def _side_by_side(found: Pinpointed, room: int) -> list[Quotation]:
    """Each case in brief, or each of two compared passages in half of the room."""
    chosen, hits = list[Quotation](), found.side_by_side[:_MOST_CASES]
    for hit in hits:
        if spots := [each for each in found.spots if each.hit is hit]:
            share = room // len(hits) - len("\n\n")
            reply = _Reply(replace(found, spots=spots, around=()), share, 1)
            reply.add_rivals(_AS_LIKELY if found.open_cases else 0, share)
            is_prose = not (found.open_cases or spots[0].rows)
            chosen += [replace(e, opening=()) if is_prose else e for e in reply.chosen]
    return chosen


class _Reply:
    """The quotations that have been chosen so far. It starts with the best spot."""

    def __init__(self, found: Pinpointed, room: int, most_passages: int) -> None:
        self._found, self._room, self._most_passages = found, room, most_passages
        self._question, best = found.query.standalone, found.spots[0]
        self._own = {each.n: each for each in found.spots if each.hit is best.hit}
        if best.rows:
            self.chosen = self._of_rows(best.rows, room)
            return
        first = self._whole(best.hit).only([])
        freed = (replace(e, lead=None) if e.lead in best.instead_of else e for e in first.excerpts)
        first = replace(first, excerpts=tuple(freed)).opened_by(best.beside or [best.n])
        self.chosen = self._procedure(best) or [first.shortened(self._question, room)]
        if self.chosen == [first]:
            self._complete(best, first)

    def _complete(self, best: Spot, first: Quotation) -> None:
        """Add what belongs to the best spot: its list, or the words that lead up to it."""
        every, asks_how = first.excerpts, procedure.ASKS_HOW.search(self._question)
        block = [n for n in self._own if every[n].block == best.excerpt.block]
        is_a_list = best.excerpt.kind == "list"
        # Steps need not be numbered, so a list of them is not begun in its middle.
        room = self._room * bool(asks_how) if is_a_list else _LEAD_IN * (2 if asks_how else 1)
        together = first.opened_by((n for n in block if n < best.n), as_on_the_page=True)
        if length([together]) <= room:
            self.chosen = [together]
        wanted = [n for n, each in enumerate(every) if each.lead == best.n and each.kind == "list"]
        if is_a_list and _ASKS_FOR_ALL.search(self._question):
            wanted += block
        if asks_how:
            wanted += [n for n in self._own if n > best.n]
        for n in sorted(self._own.keys() & wanted):
            self.add(self._own[n], self._room)

    def add_rivals(self, least: float, limit: int) -> None:
        """The other spots with at least this chance. A strong one stands right behind the best."""
        found = self._found
        for spot, odds in list(zip(found.spots, found.odds, strict=True))[1:]:
            if odds < least or (found.is_worked_out and odds < _CONTESTS):
                break
            if spot.is_about_it:
                self.add(spot, limit)
            for at, own in enumerate(self.chosen if odds >= _CONTESTS else ()):
                if spot.hit is own.hit and own.opening and spot.n in own.shown and not own.below:
                    self.chosen[at] = own.opened_by([spot.n])

    def add_context(self, limit: int) -> None:
        """What limits the answer, and what follows it, as long as the reply stays short."""
        best, own = self._found.spots[0], self._own
        after = [n for n in sorted(own) if n > best.n]
        before = [n for n in own if n < best.n and own[n].excerpt.step is None]
        limits = [n for n in (*after[:3], *before) if _LIMITS.search(own[n].excerpt.text)]
        # More of the first passage would bury the second, and more prose would bury a table.
        is_brief = (len(self.chosen) > 1 and self._found.scale.is_fitted) or best.rows
        for n in limits[:1] if is_brief else (*limits, *after):
            self.add(self._own[n], limit)
        for spot in () if self._found.scale.is_fitted else self._found.spots:
            self.add(spot, limit)

    def add(self, spot: Spot, limit: int) -> None:
        """Add it if it says something new, and the reply stays within the limit."""
        chosen, ids = self.chosen, [each.hit.passage.id for each in self.chosen]
        if spot.rows:
            more = self._of_rows(spot.rows, min(limit, _GUESS))
            is_new = not {each.hit.passage.id for each in more} & {*ids}
            is_first = not any(each.last.kind == "table" or each.below for each in chosen)
            if not (is_new and is_first) or spot.rows.finding == "unclear":
                return
            longer = [*chosen, *more]
        else:
            own = self._whole(spot.hit).only([]).opened_by(self._with_an_item(spot))
            said = {words for each in chosen for words in each.said}
            is_anothers = (
                spot.hit is self._found.spots[0].hit and own.shown & self._found.spots[0].instead_of
            )
            if own.said <= said or is_anothers:
                return
            longer = [e.only(e.shown | own.shown) if e.hit == own.hit else e for e in chosen]
            longer += [] if spot.hit.passage.id in ids else [own]
        is_one_too_many = len(longer) > len(chosen) >= self._most_passages
        if not is_one_too_many and length(longer) <= limit:
            self.chosen = longer

    def _with_an_item(self, spot: Spot) -> list[int]:
        """ "You need:" comes with the likeliest thing that one needs, and never alone."""
        if not spot.excerpt.introduces:
            return [*(spot.beside or [spot.n])]
        own = (each for each in self._found.spots if each.hit is spot.hit and not each.rows)
        return [each.n for each in own if each.excerpt.lead == spot.n][:1]

    def _procedure(self, spot: Spot) -> list[Quotation]:
        """The steps that a spot belongs to or leads to, from the first. Empty if none is wanted."""
        around = [
            spot.hit if e.passage.id == spot.hit.passage.id else e for e in self._found.around
        ]
        page = procedure.linked(around if spot.hit in around else [spot.hit])
        page = [replace(each, labels=self._whole(spot.hit).labels) for each in page]
        at = [each.hit for each in page].index(spot.hit)
        run = procedure.run_around(page, at)
        if not procedure.is_wanted(page[run.start : run.stop], page[at], spot.n, self._question):
            return []
        own = procedure.from_its_start(page[at], spot.n)
        if length([*page[run.start : at], own]) > self._room and self._found.odds[0] < _THAT_STEP:
            at, own = (
                run.start,
                procedure.from_its_start(page[run.start], spot.n * (run.start == at)),
            )
            spot = Spot(own.hit, min(own.shown))
        if length([own]) > self._room:
            own = self._beginning(own, [], must=spot.n) or own.only([spot.n])
            return [own.shortened(self._question, self._room)]
        chosen = [own]
        for earlier in reversed(page[run.start : at]):  # One that is too long loses its end first.
            if not earlier.goes_on_from:
                earlier = procedure.from_its_start(earlier, len(earlier.excerpts) - 1)
            if length([earlier, *chosen]) > self._room:
                break
            chosen.insert(0, earlier)
        for later in page[at + 1 : run.stop]:
            part = self._beginning(later, chosen)
            chosen += [part] if part else []
            if part != later:
                break
        return chosen

    def _beginning(
        self, whole: Quotation, before: Sequence[Quotation], must: int | None = None
    ) -> Quotation | None:
        """As many of its first excerpts as there is room for."""
        shown = sorted(whole.shown)
        for count in range(len(shown), len(whole.repeated), -1):
            part = whole.only([*shown[:count], *([] if must is None else [must])])
            if length([*before, part]) <= self._room and not part.last.introduces:
                return part
        return None

    def _of_rows(self, rows: Rows, room: int) -> list[Quotation]:
        """As many of the rows as there is room for, and a line that says how many there are."""
        total, wanted = len(rows.table.rows), len(rows.chosen)
        noun = "items" if rows.table.is_a_list else "rows"
        is_too_many = wanted > _MANY_ROWS and rows.is_a_count
        for count in range(min(_A_SAMPLE if is_too_many else wanted, room // 12), 0, -1):
            parts = []
            for hit, own in groupby(rows.chosen[:count], lambda row: row.hit):
                shown = tuple(row.n for row in own)
                part = replace(self._whole(hit), hidden=rows.hidden, opening=shown)
                parts.append(replace(part, shown=frozenset(shown)))
            first = parts[0]  # The line that introduces a table may hold its condition.
            first = first.opened_by(first.shown, as_on_the_page=True)
            parts[0] = replace(first, above=rows.note)
            if count < wanted and rows.note:
                parts[-1] = replace(
                    parts[-1], below=f"These are the first {count} of the {wanted}."
                )
            elif count < total and not rows.is_worked_out:
                parts[-1] = replace(parts[-1], below=f"This is {count} of its {total} {noun}.")
            if length(parts) <= room:
                break
        return parts if len(parts) > 1 else [parts[0].shortened(self._question, room)]

    def _whole(self, hit: Hit) -> Quotation:
        return replace(Quotation.of(hit), labels=self._found.labels.get(hit.passage.id, ()))
