"""Sign-in links and sessions for the web pages. Only a hash of each secret is stored."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, delete, insert, select, update

from bot.store.tables import sessions

WEB = "web"
"""Stands where the id of an asker in chat has its platform."""
Kind = Literal["link", "session"]
SECONDS: dict[Kind, int] = {"link": 600, "session": 8 * 3600}


@dataclass(frozen=True)
class Holder:
    """The person whose rights a sign-in link or a session has."""

    sender: str
    """As "platform:id". Empty for someone with a shell, or whom no chat knows."""
    email: str | None


def asker(name: str) -> str:
    """The id under which someone's questions on the web pages are stored."""
    return f"{WEB}:{name}"


def issue(db: Connection, kind: Kind, holder: Holder, secret: str = "") -> str:
    db.execute(delete(sessions).where(sessions.c.expires_at < time.time()))
    secret = secret or secrets.token_urlsafe(32)
    row = {"hash": _hash(kind, secret), "expires_at": time.time() + SECONDS[kind], **vars(holder)}
    db.execute(insert(sessions), row)
    return secret


def holder_of(db: Connection, kind: Kind, secret: str) -> Holder | None:
    valid = sessions.c.hash == _hash(kind, secret), sessions.c.expires_at > time.time()
    row = db.execute(select(sessions).where(*valid)).first()
    return Holder(row.sender, row.email) if row else None


def end(db: Connection, kind: Kind, secret: str) -> None:
    db.execute(delete(sessions).where(sessions.c.hash == _hash(kind, secret)))


def redeem(db: Connection, link: str, showing: str = "") -> str | None:
    """Trade a link's secret for a session's, once.

    `showing` is a secret of the page that held the button. A double click there gets one session.
    """
    secret = _hash("link", f"{link} for {showing or secrets.token_urlsafe()}")
    if holder := holder_of(db, "link", link):
        end(db, "link", link)
        return issue(db, "session", holder, secret)
    return secret if holder_of(db, "session", secret) else None


def notice(db: Connection, secret: str) -> dict[str, Any] | None:
    """What this session's next page is to say."""
    this = sessions.c.hash == _hash("session", secret)
    found: dict[str, Any] | None = db.scalar(select(sessions.c.notice).where(this))
    return found


def set_notice(db: Connection, secret: str, said: dict[str, Any] | None) -> None:
    this = sessions.c.hash == _hash("session", secret)
    db.execute(update(sessions).where(this).values(notice=said))


def _hash(kind: Kind, secret: str) -> str:
    return hashlib.sha256(f"{kind} {secret}".encode(errors="replace")).hexdigest()
