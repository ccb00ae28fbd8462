"""Voted questions, as a set that `footnote eval` reads."""

from typing import Any

from sqlalchemy import Connection

from bot.store import answers, disclosure
from knowledge.access import COLLEAGUE
from knowledge.catalog import documents, passages


def cases(db: Connection, sources: list[str]) -> list[dict[str, Any]]:
    """Turn the voted questions into cases for `footnote eval`.

    A helpful answer's pages are `expected`. A vote against says only which are `rejected`.
    """
    found = {}
    for stored, up, down in disclosure.voted(db):
        cited = list(dict.fromkeys(each.page for each in stored.used("cited")))
        # `as` would name the asker, so the set is asked with any colleague's rights.
        pages = stored.rests_on | stored.pages("context")  # Those may be in its query.
        if not cited or not answers.may_see(db, pages, (COLLEAGUE,), sources):
            continue
        if up <= down:  # What was wrong with a page may have been put right since.
            edited = documents.stored_since(db, stored.created_at)
            cited = [page for page in cited if page[1] not in edited.get(page[0], ())]
            shown = {each.passage for each in stored.used("cited")}
            if not cited or stored.revised_at or passages.existing(db, shown) != shown:
                continue
        # A private follow-up's query holds the question before it, which nobody agreed to share.
        question = stored.trace.query if stored.privacy == "public" else stored.question
        label = {"expected" if up > down else "rejected": [":".join(page) for page in cited]}
        found[question] = {"id": stored.id, "question": question, **label}
    return list(found.values())
