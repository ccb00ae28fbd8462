"""Make a page of a thread: its question as the title, and what people replied as the text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ingest.formats import Page
from ingest.sources.slack import mrkdwn
from ingest.sources.slack.people import Member
from knowledge.text import keywords, small_talk
from knowledge.text.english import NEGATION
from knowledge.text.markup import LINK, plain, sentences

Message = Mapping[str, Any]

_BY_PEOPLE = (None, "thread_broadcast", "file_share", "me_message")
_HOLDS_TEXT = ("pretext", "title", "text", "value", "fields", "elements", "blocks", "attachments")
_LONGEST_TITLE = 100
_CHATTER = small_talk.TERMS.union(
    keywords.terms(
        "welcome np worries problem anyone bump following cc 1 same question wondering curious "
        "interested know like update news look check let ask get back sec moment shortly idea sure "
        "works no yes yeah yep issue error happening take today tomorrow later soon lunch meeting "
        "dm dmd sent message done fixed sorted solved resolved"
    )
)
"""A message with no other words than these, names and small ones, tells nothing."""
_VERDICT = re.compile(r"\W*(yes|yep|yeah|sure|nope|no|you can(['’]t|not)?|\d+)\W*$", re.I)
"""By itself, this answers a question. Before more words, it may only be the start of a sentence."""
_REFERRAL = re.compile(r"\b(ask|try|ping) <[@#!]|> (can|could|will|knows|owns|handles)\b", re.I)
_CONFIRMATION = frozenset(keywords.terms("worked fixed solved sorted"))


def may_be_answered(parent: Message, me: Any) -> bool:
    """As far as the first message tells, which names at most five of those who replied.

    `me` is the reply of `auth.test`. A thread that Footnote began may hold any page's words.
    """
    is_own = parent.get("user") == me["user_id"] or parent.get("bot_id", "") == me.get("bot_id")
    others = {*parent.get("reply_users", ["someone"])} - {parent.get("user"), me["user_id"]}
    is_said = _is_typed(parent) or parent.get("subtype") == "bot_message"
    return is_said and not is_own and bool(parent.get("reply_count") and others)


def _is_typed(message: Message) -> bool:
    """False for a workflow's post, a note of someone joining, and a message that was deleted."""
    return message.get("subtype") in _BY_PEOPLE and message.get("user") not in (None, "USLACKBOT")


def _shown(part: Any) -> Iterator[str]:
    """An app's words in its blocks and attachments, without what it forwards or previews."""
    if isinstance(part, str):
        yield part
    elif isinstance(part, list):
        yield from (text for each in part for text in _shown(each))
    elif isinstance(part, dict) and part.get("type") not in ("actions", "button"):
        if part.get("type") == "user":
            yield f"<@{part['user_id']}>"
        elif not any(map(part.get, ("is_share", "is_msg_unfurl", "is_app_unfurl", "from_url"))):
            yield from _shown([part.get(key) for key in _HOLDS_TEXT])


@dataclass(frozen=True)
class Thread:
    """A thread's messages, the first one first. Of a person's, only the `text` is read.

    Forwarded messages and previews stand beside that, and may be from places with other readers.
    """

    messages: Sequence[Message]
    people: Mapping[str, Member]
    forgotten: Mapping[str, float]

    def page(self) -> Page:
        """Empty unless someone other than the asker has said something that may be an answer."""
        parent, *replies = self._said
        question = self._text(parent) if self._may_keep(parent) else ""
        kept = [each for each in replies if self._may_keep(each) and _says_something(each)]
        answers = [each for each in kept if each["user"] != parent["user"]]
        if not any(_confirms(each) for each in replies if each.get("user") == parent.get("user")):
            answers = list(filter(_tells, answers))
        if not (answers and (asked := " ".join(plain(question).split()))):
            return Page("")
        title = asked if len(asked) <= _LONGEST_TITLE else f"{_start_of(asked)}…"
        parts = [f"Asked: {question}"] if title != asked else []
        for each in kept:
            is_the_askers = each["user"] == parent["user"]
            parts.append(f"The asker: {self._text(each)}" if is_the_askers else self._text(each))
        return Page("\n\n".join(parts), title, updated_at=float(answers[-1]["ts"]))

    @property
    def speakers(self) -> tuple[str, ...]:
        """The pseudonyms of whoever speaks or is named in the messages that may be kept."""
        found = {
            name
            for each in filter(self._may_keep, self._said)
            for key in (each["user"], *mrkdwn.MENTION.findall(each.get("text", "")))
            if not self._is_forgotten(key, each)
            for name in self._member(key).pseudonyms
        }
        return tuple(sorted(found))

    @property
    def _said(self) -> list[Message]:
        """An app's opening post, such as a form, is the question of whom it first mentions."""
        parent, *replies = self.messages
        if self._is_by_a_person(parent):
            return [parent, *replies]
        text = "\n".join(dict.fromkeys(filter(None, _shown(dict(parent)))))
        asker = next((e for e in mrkdwn.MENTION.findall(text) if not self._member(e).is_bot), "app")
        return [{"ts": parent["ts"], "user": asker, "text": text}, *replies]

    def _is_by_a_person(self, message: Message) -> bool:
        """What someone posts through an app has a `bot_id` too, and their own `user`."""
        if not _is_typed(message) or self._member(message["user"]).is_bot:
            return False
        return not message.get("bot_id") or message["user"] in self.people

    def _text(self, message: Message) -> str:
        def name_of(key: str) -> str:
            if (member := self._member(key)).is_bot:
                return ""
            return (
                member.name
                if member.name and not self._is_forgotten(key, message)
                else "a colleague"
            )

        return mrkdwn.to_markdown(message.get("text", ""), name_of)

    def _may_keep(self, message: Message) -> bool:
        return self._is_by_a_person(message) and not self._is_forgotten(message["user"], message)

    def _is_forgotten(self, key: str, message: Message) -> bool:
        names = self._member(key).pseudonyms
        return any(float(message["ts"]) <= self.forgotten.get(each, 0) for each in names)

    def _member(self, key: str) -> Member:
        return self.people.get(key) or Member(key)


def _words(message: Message) -> str:
    """Without the names of people, which alone are no answer."""
    return mrkdwn.to_markdown(small_talk.EMOJI.sub("", message.get("text", "")), lambda _: "")


def _start_of(question: str) -> str:
    start = question[:_LONGEST_TITLE]
    return start.rpartition(" ")[0] if " " in start[_LONGEST_TITLE // 2 :] else start


def _has_content(words: str) -> bool:
    return not _CHATTER.issuperset(keywords.terms(words))


def _says_something(message: Message) -> bool:
    words, text = _words(message), message.get("text", "")
    is_brief_answer = _VERDICT.match(text) and not text.startswith("+")
    return bool(
        is_brief_answer
        or _REFERRAL.search(text)
        or LINK.search(words)
        or _has_content(plain(words))
    )


def _tells(message: Message) -> bool:
    """False for a reply whose only content is to ask back."""
    parts = sentences(plain(_words(message)))
    asking = [each for each in parts if each.rstrip().endswith(("?", "？"))]
    return not asking or any(_has_content(each) for each in parts if each not in asking)


def _confirms(message: Message) -> bool:
    """After the asker's "that worked", even "have you tried a restart?" was an answer."""
    words = plain(_words(message))
    is_denied = NEGATION.search(words) or "?" in words
    return not is_denied and not _CONFIRMATION.isdisjoint(keywords.terms(words))
