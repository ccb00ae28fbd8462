"""The "Why this answer?" button."""

from bot.answer import wording
from bot.answer.explain import explain_answer
from bot.answer.log import AnswerLog
from bot.chat.actions.press import Press
from bot.chat.platform import Reply


async def why(log: AnswerLog, press: Press) -> Reply:
    """Explain how an answer was made, with only such passages as the presser may read."""
    found = await explain_answer(log, press.stored, (press.presser.reader,))
    lines = [found.why, ""]
    lines += [f"**Searched for:** {wording.literal(found.query, 500)}"] if found.query else []
    lines += [f"{n}. {wording.literal(step)}" for n, step in enumerate(found.steps, 1)]
    lines += ["", "**Passages:**" if found.passages else "**Passages:** none"]
    for each in found.passages:
        hit = each.hit
        name = wording.linked(wording.place(hit), hit.url)
        lines.append(f"- {name}: {each.fate}. {each.standing}".strip())
    facts = (f"**{name}:** {fact}" for name, fact in found.facts.items())
    return Reply("\n".join([*lines, "", *facts]).strip())
