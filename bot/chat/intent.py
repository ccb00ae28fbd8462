"""Tell a question for the bot from thanks, greetings and people's talk with each other."""

import re
from collections.abc import Sequence

from bot.answer.types import MAX_QUESTION
from bot.chat.messages import ChatQuestion
from bot.chat.platform import Said
from knowledge.text import keywords, small_talk

_ASKS = re.compile(
    r"[?？؟]|(^|[.,!]\s*)((and|but|so|ok|okay|also|then|thanks)\W+)*"
    r"(what|what.?s|how|where|when|which|who|why|please|tell me|show me|give me|explain|list"
    r"|(can|could|does|did|is|are|am|should|would|must) \w+|(do|will) (i|we|you|they|it|the|\w+s)"
    r"|and (for|if|in|after|about)|same for|i meant?|i (also )?need)\b",
    re.I,
)
_POINTS_AT_FILE = re.compile(r"\b(this|these|that|here|attached|screenshot|image|picture)\b", re.I)
_HANDING_OVER = small_talk.TERMS.union(
    keywords.terms(
        "answer reply respond know idea thought look check take handle find question message ask "
        "one below above anyone someone fwd"
    )
)


def is_for_the_bot(message: ChatQuestion, thread: Sequence[Said] | None) -> bool:
    """True if the message calls for a reply. `thread` is given for a follow-up."""
    if message.addressing == "overheard":
        return may_be_answered(message)
    if thread is not None and not follows_up(message, thread):
        return False
    return message.has_files or not is_pleasantry(message.text)


def is_pleasantry(text: str) -> bool:
    """True for thanks and the like, which need no reply. In doubt, a reply is better than none."""
    return bool(text.strip()) and not _ASKS.search(text) and small_talk.is_pleasantry(text)


def is_about_its_file(message: ChatQuestion) -> bool:
    """True if the text means nothing without its file, as in "What is this error?"."""
    subject = set(keywords.terms(message.text))
    return message.has_files and len(subject) < (4 if _POINTS_AT_FILE.search(message.text) else 1)


def with_forwarded(own: str, forwarded: str) -> str:
    """The question, where someone has forwarded a message and perhaps added words to it."""
    if not forwarded:
        return own
    adds_a_subject = set(keywords.terms(own)) - _HANDING_OVER
    room = max(MAX_QUESTION - len(own) - 1, 0)
    return f"{forwarded[:room]}\n{own}" if adds_a_subject else forwarded[:MAX_QUESTION]


def may_be_answered(message: ChatQuestion) -> bool:
    """True if a message that does not mention the bot is a question, or a form."""
    is_asked = message.workflow is not None or bool(_ASKS.search(message.text))
    return is_asked and not is_about_its_file(message) and 0 < len(message.text) <= MAX_QUESTION


def follows_up(message: ChatQuestion, thread: Sequence[Said]) -> bool:
    """True for a question that comes after the bot's reply, with nobody else speaking between."""
    return bool(_ASKS.search(message.text)) and comes_after_the_bot(message, thread)


def comes_after_the_bot(message: ChatQuestion, thread: Sequence[Said]) -> bool:
    others = [said for said in thread if said.author != message.asker and not said.by_another_app]
    return not others or others[-1].by_bot
