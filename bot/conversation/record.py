"""What is stored of an answer."""

from bot.answer.types import Answer, Question
from knowledge.catalog.answers import Record


def record(question: Question, answer: Answer) -> Record:
    cited = [citation.hit.passage for citation in answer.citations]
    used = dict.fromkeys([*cited, *(hit.passage for hit in (*answer.given, *answer.closest))])
    shown = answer.to_json()
    return Record(
        id=answer.id,
        asker=question.asker,
        audience=[sorted(reader) for reader in question.audience],
        question=question.text,
        status=answer.status,
        text=answer.text,
        passages=[
            {
                "id": each.id,
                "source": each.source,
                "document": each.document,
                "cited": each in cited,
            }
            for each in used
        ],
        trace={
            "scores": {hit.passage.id: hit.score for hit in answer.given},
            "dropped": [hit.passage.id for hit in answer.dropped],
            **{key: shown[key] for key in ("query", "cached", "degraded", "timings_ms", "tokens")},
        },
    )
