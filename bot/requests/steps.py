"""Every change to a request, each in one transaction with the messages that it calls for."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from sqlalchemy import Connection

from bot.answer.wording import literal
from bot.chat import intent
from bot.chat.messages import Errand
from bot.store import inbox, requests
from bot.store.requests import Request
from bot.teaching.changes import MAX_TEXT
from knowledge.errors import UsageError

Message = Literal[
    "ask", "remind", "escalate", "claimed", "passed", "resolved", "offer", "answer", "follow_up"
]
ASKER = ""
"""As a recipient: the asker's own chat, or the thread in which they asked."""

# Each of these says only that an answer will come.
_STALLING = re.compile(
    r"(?:(?:i'?m|i am|i'?ll|i will|let me|just|will|now|ok(?:ay)?|sure|hi|hey|sorry)\W+)*"
    r"(?:look(?:ing)?|check(?:ing)?|on it|tak(?:e|ing) (?:a look|this|it)|find(?:ing)? out"
    r"|ask(?:ing)?|get(?:ting)? back|investigat\w+|hold on|no idea"
    r"|(?:one|a|give me a) (?:sec\w*|moment|min\w*))"
    r"(?:\W+(?:into|at|it|this|that|now|to|for|you|in|a|bit|later|soon|shortly|today|tomorrow"
    r"|around|and|get|back))*\W*",
    re.I,
)


def begin(db: Connection, request: Request) -> Request:
    """If its answer has been handed over already, that request is returned unchanged."""
    if earlier := requests.of_answer(db, request.answer):
        return earlier
    request = requests.add(db, request)
    _ask(db, request, request.experts)
    return request


def claim(db: Connection, number: int, expert: str) -> Request:
    request = _unresolved(db, number)
    if request.holder not in ("", expert):
        raise UsageError(f"{written([request.holder])} has request {number} already.")
    if not request.holder:
        _send(db, request := _held_by(db, request, expert), "claimed", [ASKER])
    return request


def pass_on(db: Connection, number: int, expert: str, to: Sequence[str]) -> Request:
    request = _unresolved(db, number)
    new = [each for each in to if each not in request.experts or request.holder]
    passed = replace(request, experts=list(to), passed_by=[*request.passed_by, expert])
    request = _waiting(db, replace(passed, status="open", holder="", reply=""))
    _ask(db, request, new)
    if request.is_direct:
        _send(db, request, "passed", [ASKER])
    return request


def resolve(db: Connection, number: int, expert: str = "") -> Request:
    """Without an `expert`, it is the asker, an operator or a tracker that says so."""
    request = _unresolved(db, number)
    request = replace(request, holder=request.holder or expert, status="resolved")
    requests.save(db, request := replace(request, resolved_at=time.time(), waiting_since=None))
    _send(db, request, "resolved", [ASKER])
    if request.reply:
        _send(db, request, "offer", [request.holder])
    return request


def reopen(db: Connection, number: int) -> Request:
    request = _existing(db, number)
    if request.status != "resolved":
        raise UsageError(f"Request {number} is still open.")
    again = replace(request, experts=request.in_charge, holder="", reply="", ticket=None)
    request = _waiting(db, replace(again, status="open", resolved_at=None))
    _ask(db, request, request.experts)
    return request


def note_an_experts_words(db: Connection, number: int, expert: str, text: str) -> Request:
    """They claim it. In a direct request, they are also carried to the asker."""
    request = _unresolved(db, number)
    request = request if request.holder else _held_by(db, request, expert)
    request = replace(request, first_reply_at=request.first_reply_at or time.time())
    if not (intent.is_pleasantry(text) or _STALLING.fullmatch(text.replace("’", "'").strip())):
        request = replace(request, waiting_since=None)
        is_an_answer = expert == request.holder and not text.rstrip().endswith("?")
        if is_an_answer and text not in request.reply:
            request = replace(request, reply=f"{request.reply}\n\n{text}".strip()[:MAX_TEXT])
    requests.save(db, request)
    if request.is_direct:
        _send(db, request, "answer", [ASKER], text, by=expert)
    return request


def note_the_askers_words(db: Connection, number: int, text: str) -> Request:
    """Unless they only give thanks, an expert owes them a reply again."""
    request = _unresolved(db, number)
    if request.waiting_since is None and not intent.is_pleasantry(text):
        request = _waiting(db, request)
    if request.is_direct:
        _send(db, request, "follow_up", request.in_charge, text)
    return request


def nudge(db: Connection, seen: Request, admins: Sequence[str] | None) -> None:
    """Remind its experts or, with `admins`, tell those. Not if it has changed meanwhile."""
    if requests.load(db, seen.number) != seen:
        return
    requests.save(db, replace(seen, nudges=1 if admins is None else 2))
    if admins is None:
        _send(db, seen, "remind", seen.in_charge)
    else:
        _send(db, seen, "escalate", admins)


def written(names: Iterable[str]) -> str:
    return ", ".join(literal(each.removeprefix("user:")) for each in names) or "nobody"


def _existing(db: Connection, number: int) -> Request:
    if not (request := requests.load(db, number)):
        raise UsageError(f"There is no request {number}.")
    return request


def _unresolved(db: Connection, number: int) -> Request:
    if (request := _existing(db, number)).status == "resolved":
        raise UsageError(f"Request {number} is resolved already. Its asker can reopen it.")
    return request


def _held_by(db: Connection, request: Request, expert: str) -> Request:
    experts = list(dict.fromkeys([*request.experts, expert]))
    requests.save(db, held := replace(request, status="claimed", holder=expert, experts=experts))
    return held


def _waiting(db: Connection, request: Request) -> Request:
    requests.save(db, waiting := replace(request, waiting_since=time.time(), nudges=0))
    return waiting


def _ask(db: Connection, request: Request, experts: Sequence[str]) -> None:
    """In a channel, one message in the thread mentions them all."""
    _send(db, request, "ask", experts if request.is_direct else [ASKER] * bool(experts))


def _send(
    db: Connection, request: Request, kind: Message, to: Iterable[str], text: str = "", by: str = ""
) -> None:
    line = f"{requests.LINE}{request.number}"
    for name in to:
        errand = Errand(
            platform=request.platform, channel=line, asker=name, text=text, action=kind, value=by
        )
        inbox.add_errand(db, errand)
