"""Which reply a question gets, and what the trace says of it. No model and no store is needed."""

from typing import get_args

import pytest

from bot.answer import reasons
from bot.answer.deciding import decide, reason_for
from bot.answer.finding import Findings, Found, Research
from bot.answer.log import Asked, to_stored
from bot.answer.quote.spots import Pinpointed
from bot.answer.settings import AnswerSettings
from bot.answer.types import Answer, Finding, Question, Reason
from bot.answer.verified import Match
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import Hit, Passage
from knowledge.search.fitted import scale_of
from knowledge.search.query import Query
from knowledge.text.glossary import Entry

SETTINGS = AnswerSettings()


def hit(text="Leave is 25 days."):
    return Hit(Passage(text, "wiki", text, "Leave", (), "", text), "", None)


def pages(confidence, asked="how much leave?", hits=None, **more):
    hits = [hit()] if hits is None else hits
    return Pinpointed(Query(asked), hits, confidence, "local:small", scale_of("local"), **more)


def match(chance, question="How much leave is there?", **more):
    saved = VerifiedAnswer("1", question, "Plenty.", (), "ana@example.com", 0, "", 0)
    return Match(saved, hit("Plenty."), chance, **more)


def made_of(decision):
    names = ("verified", "write_from", "quote_from", "guess_from", "unanswered", "meanings")
    return decision.finding, *(name for name in names if getattr(decision, name))


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (Found(pages(0.9)), ("confident", "quote_from")),
        (Found(pages(0.4)), ("doubtful", "guess_from")),
        (Found(pages(0.1)), ("too_low",)),
        (Found(pages(0.9, hits=[])), ("nothing",)),
        (Found(pages(0.9, "???")), ("nothing",)),
        (Found(pages(0.9, "what is it?")), ("no_subject", "guess_from")),
        (Found(pages(0.9, doubt="unknown_subject")), ("unknown_subject", "guess_from")),
        (Found(pages(0.9, doubt="another_time")), ("another_time", "guess_from")),
        (Found(pages(0.9, hits=[hit("")])), ("unquotable",)),
        (Found(pages(0.9), match(0.9)), ("verified", "verified")),
        (Found(pages(0.9), match(0.1, is_confirmed=True)), ("verified", "verified")),
        (Found(pages(0.4), match(0.8)), ("verified_maybe", "verified")),
        (Found(pages(0.9), match(0.7)), ("verified_above", "verified", "quote_from")),
        (Found(pages(0.9), match(0.3)), ("confident", "quote_from")),
        (Found(pages(0.4), match(0.1)), ("verified_maybe", "verified", "guess_from")),
    ],
)
def test_reply_to_one_question(found, expected):
    assert made_of(decide(Findings(found), SETTINGS)) == expected


def test_chat_model_gets_all_but_the_hopeless_unless_a_threshold_is_set():
    def is_written(confidence, settings=SETTINGS):
        return bool(decide(Findings(Found(pages(confidence))), settings, list).write_from)

    assert is_written(0.16) and not is_written(0.14)
    strict = AnswerSettings(thresholds={"local:small": 0.6})
    assert is_written(0.6, strict) and not is_written(0.59, strict)


def test_what_deep_mode_gathered_is_written_from_and_never_quoted():
    found = Findings(Found(pages(0.1)), research=Research(["Searching"], [hit("More.")], 0.9))
    decision = decide(found, SETTINGS, list)
    assert made_of(decision) == ("too_low", "write_from")
    assert [each.passage.text for each in decision.write_from.hits] == ["More.", hit().passage.text]


def test_each_of_several_questions_gets_its_own_answer_or_is_named():
    parts = [
        Found(pages(0.9, "leave?")),
        Found(pages(0.3, "parking?")),
        Found(pages(0, "dogs?", []), match(0.95)),
    ]
    decision = decide(Findings(Found(pages(0.3)), parts), SETTINGS, list)
    assert (decision.finding, decision.unanswered) == ("in_parts", ["parking?"])
    assert (decision.quote_from, decision.verified) == ([parts[0].pages], [parts[2].verified])
    assert decision.write_from.query.text == "leave? parking?"


def test_glossary_answers_alone_where_no_page_is_sure():
    def with_a_meaning(confidence):
        found = Findings(Found(pages(confidence)), meanings=[Entry("PTO", "paid time off")])
        return made_of(decide(found, SETTINGS))

    assert with_a_meaning(0.4) == ("glossary", "meanings")
    assert with_a_meaning(0.9) == ("confident", "quote_from", "meanings")


def test_hits_that_fail_the_callers_condition_are_not_used():
    decision = decide(Findings(Found(pages(0.9), match(1))), SETTINGS, list, lambda _: False)
    assert made_of(decision) == ("nothing",)


def test_trace_keeps_the_numbers_that_decided():
    found = pages(0.4)
    decision = decide(Findings(Found(found)), SETTINGS)
    assert reason_for(decision, found, SETTINGS) == Reason("doubtful", 0.5, 0.2)


def test_trace_has_its_own_words_for_each_finding():
    def why(finding):
        answer = Answer(status="declined", confidence=0.4, decision=Reason(finding, 0.5, 0.2))
        return reasons.why(to_stored(Asked(Question("Leave?"), "U1"), answer))

    assert len(set(map(why, get_args(Finding)))) == len(get_args(Finding))
    assert "0.40" in why("doubtful") and "0.50" in why("doubtful")
