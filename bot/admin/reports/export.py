"""Voted questions, as a set that `footnote eval` reads."""

from typing import Any

from sqlalchemy import Connection

from bot.store import answers, disclosure
from knowledge.access import COLLEAGUE
from knowledge.catalog import documents


def cases(db: Connection, sources: list[str], own: str = "") -> list[dict[str, Any]]:
    """Turn the voted questions into cases for `footnote eval`.

    A helpful answer's pages are `expected`. A vote against says only which are `rejected`.
    """
    found, voted = {}, disclosure.voted(db, own)
    stored_at = documents.stored_since(db, voted[0][0].created_at) if voted else {}
    for stored, up, down in voted:
        cited = list(dict.fromkeys(each.page for each in stored.used("cited")))
        # `as` would name the asker, so the set is asked with any colleague's rights.
        pages = stored.rests_on | stored.pages("context")  # Those may be in its query.
        if not cited or not answers.may_see(db, pages, (COLLEAGUE,), sources):
            continue
        if up <= down:  # What was wrong with a page may have been put right since.
            cited = [page for page in cited if stored_at.get(page, 0) < stored.created_at]
            if not cited or stored.revised_at:
                continue
        # A private follow-up's query holds the question before it, which nobody agreed to share.
        question = stored.trace.query if stored.privacy == "public" else stored.question
        label = {"expected" if up > down else "rejected": [":".join(page) for page in cited]}
        found[question] = {"id": stored.id, "question": question, **label}
    return list(found.values())
