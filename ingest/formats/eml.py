"""A saved e-mail."""

import email
from email.message import EmailMessage
from email.policy import default

from ingest.formats import Page, html, writing
from ingest.formats.text import decode


def parse(data: bytes) -> Page:
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=default)
    if not (message["From"] or message["Subject"]):
        raise ValueError("not an e-mail")
    sent = getattr(message["Date"], "datetime", None)
    # Its recipients are left out: they say nothing of the subject, and would be quoted.
    facts = {"From": message["From"], "Date": sent and sent.date()}
    lead = "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
    attached = (part.get_filename() for part in message.walk() if part.is_attachment())
    return Page(
        "\n\n".join(filter(None, (_as_paragraphs(lead), _body(message)))),
        " ".join(str(message["Subject"] or "").split()),
        str(message["From"] or ""),
        sent.timestamp() if sent else None,
        unread=tuple(f"the attachment {name or 'with no name'}" for name in attached),
    )


def _body(message: EmailMessage) -> str:
    """Mail programs show the HTML, and only that says what is struck out."""
    if (part := message.get_body(("html", "plain"))) is None:
        return ""
    payload = part.get_payload(decode=True)
    if part.get_content_charset() or not isinstance(payload, bytes):
        text = part.get_content()
    else:
        text = decode(payload)
    return html.to_markdown(text) if part.get_content_subtype() == "html" else _as_paragraphs(text)


def _as_paragraphs(text: str) -> str:
    return writing.joined(writing.paragraphs(writing.escaped(text)))
