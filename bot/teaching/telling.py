"""A verified answer in words, for whoever keeps it."""

from bot.admin import readers
from bot.answer.wording import date, literal, standing
from bot.teaching.keeper import Saved
from knowledge import access
from knowledge.access import COLLEAGUE
from knowledge.catalog.verified import VerifiedAnswer


def saved(result: Saved) -> str:
    answer = result.answer
    opening = (
        f"Saved as verified answer {answer.id}."
        if result.is_new
        else (f"Verified answer {answer.id} is updated.")
    )
    if not result.teacher.may_read(answer.readers):
        return f"{opening} It is for {readers.described(answer.readers)}, so you can't see it now."
    if not result.teacher.may_read(answer.rule):
        return f"{opening} It draws on a page that you may not read, and is only for its readers."
    said = f"{opening} {readers_of(answer)} {upkeep(answer)}"
    if other := result.similar:
        said += (
            f"\n\nAnswer {other.id}, to {literal(other.question)}, is much like it and may still "
            f"be given. If that one is wrong, use `answers remove {other.id}`."
        )
    return said


def readers_of(answer: VerifiedAnswer) -> str:
    restricted = [each for each in answer.pages if not access.allows(each.rule, (COLLEAGUE,))]
    if answer.is_hidden:
        return "Nobody sees it until it is confirmed, since a page of it was deleted or retired."
    said = f"It is for {readers.described(answer.rule)}"
    if answer.is_narrowed:
        return f"{said}, because it quotes or draws on a restricted page."
    return f"{said}, although it draws on a restricted page." if restricted else f"{said}."


def upkeep(answer: VerifiedAnswer) -> str:
    owner = literal(answer.owner) if answer.owner else "An admin"
    return f"{owner} is to review it on {date(answer.review_at)}."


def listed(answer: VerifiedAnswer) -> str:
    return "\n".join(
        [
            f"- **Answer {answer.id}:** {literal(answer.question)}",
            f"  - {literal(answer.text)}",
            f"  - {standing(answer)} {readers_of(answer)} {upkeep(answer)}",
        ]
    )


def as_json(answer: VerifiedAnswer) -> dict[str, object]:
    return {
        "id": answer.id,
        "question": answer.question,
        "answer": answer.text,
        "verified_by": answer.verified_by,
        "verified_at": answer.verified_at,
        "owner": answer.owner,
        "review_at": answer.review_at,
        "needs_review": answer.is_overdue or answer.has_changed_page or answer.is_disputed,
        "readers": sorted(map(sorted, answer.rule)),
        "pages": [":".join(each.page) for each in answer.pages],
    }
