"""A question's way, from the message to its answer. `_way` is the whole of it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

import structlog

from bot.answer import deep, finding
from bot.answer.compose import compose
from bot.answer.deciding import Decision, decide, reason_for
from bot.answer.finding import Findings
from bot.answer.parts import NOBODY, Inquiry, Ledger, Parts, Watcher
from bot.answer.plan import plan
from bot.answer.replies.dispatch import classify, reply_to_a_request
from bot.answer.schemas import Intent
from bot.answer.types import Answer, Question, Written
from knowledge.document import Hit
from knowledge.errors import FootnoteError
from knowledge.models.chat import MeteredChat
from knowledge.search.engine import Searcher
from knowledge.search.query import best_of_each_page

log = structlog.get_logger()

Condition = Callable[[Sequence[Hit]], bool]


async def _way(inquiry: Inquiry, only_if: Condition) -> Answer:
    intent = await classify(inquiry)
    if written := await reply_to_a_request(intent, inquiry):
        return _to_a_request(intent, written)
    queries = await plan(inquiry)
    candidates = await finding.retrieve(queries, inquiry)
    found = await finding.rank(candidates, inquiry)
    found = await deep.dig_if_wanted(found, inquiry)
    decision = decide(found, inquiry.parts.settings, inquiry.for_the_chat_model, only_if)
    written = await compose(decision, inquiry, is_deep=bool(found.research.steps))
    return _to_a_question(found, decision, written, inquiry.parts)


async def answer(
    question: Question, parts: Parts, watcher: Watcher = NOBODY, only_if: Condition = bool
) -> Answer:
    """Answer a question. This never raises: a failure gives an answer with the status "error".

    If `only_if` is false for the hits, the question is declined and nothing is written. The stop
    switch and the limits are not known here: surfaces go through `Answerer` for those.
    """
    seconds, failed = parts.search.timeouts.deadline, Answer()
    ledger, generation = Ledger(asyncio.timeout(seconds)), ""

    async def with_a_snapshot(searcher: Searcher) -> Answer:
        nonlocal generation
        generation = searcher.snapshot.generation
        searcher = replace(searcher, situation=question.situation)
        chat = MeteredChat(parts.chat, ledger.count) if parts.chat else None
        return await _way(Inquiry(question, parts, searcher, chat, ledger, watcher), only_if)

    with ledger.timed("total"):
        try:
            async with ledger.deadline:
                await parts.locate_models()
                sources = parts.sources_among(question.sources)
                reply = await parts.search.using(question.audience, sources, with_a_snapshot)
        except FootnoteError as error:
            reply = replace(failed, text=str(error))
        except TimeoutError:
            reply = replace(
                failed, text=f"I found no answer within {seconds:g} s. Please try again."
            )
        except Exception:
            log.exception("answering crashed", answer=failed.id)
            text = f"Something went wrong on my side. The log has it under {failed.id}."
            reply = replace(failed, text=text)
    return replace(
        reply,
        query=reply.query or question.text,
        generation=generation,
        degraded=list(ledger.failures),
        timings_ms=ledger.timings_ms,
        usage=ledger.usage,
    )


def _to_a_request(intent: Intent, written: Written) -> Answer:
    retrieved = best_of_each_page(each.hit for each in written.citations)
    confidence = float(written.is_sure)
    return Answer.of(written, intent=intent, retrieved=retrieved, confidence=confidence)


def _to_a_question(found: Findings, decision: Decision, written: Written, parts: Parts) -> Answer:
    pages = found.research.ahead_of(found.whole.pages)
    reason = reason_for(decision, pages, parts.settings)
    if written.is_by_model:  # The decision had left it to the chat model.
        reason = replace(reason, finding="written")
    elif written.is_the_models_decline and not written.is_sure:
        reason = replace(reason, finding="model_saw_none")
    leading = decision.verified[:1] if decision.finding != "in_parts" else ()
    return Answer.of(
        written,
        decision=reason,
        query=pages.query.standalone,
        retrieved=[*(each.hit for each in leading), *pages.pages],
        ranked=pages.hits,
        confidence=leading[0].chance if leading else pages.confidence,
        reranker=pages.reranker,
        cached=pages.cached,
        steps=list(found.research.steps),
        read=list(found.research.hits),
        open_cases=decision.open_cases if written.citations else (),
        is_worked_out=any(each.table for each in decision.shown) and not written.is_by_model,
    )
