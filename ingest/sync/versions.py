"""What is stored as a document's version: the source's own, and how Footnote read it."""

import re
from typing import Literal

from ingest.formats import files
from ingest.sources.protocols import Entry
from ingest.sources.settings import SourceSettings

# Versions that were stored before there were several readings have none in front.
_READING = re.compile(r"(?:reading (\S+) of )?(.*)", re.S)


def of(entry: Entry, settings: SourceSettings) -> str:
    return f"reading {files.reading()} of {settings.fingerprint}:{entry.version}"


def cause(stored: str | None, now: str) -> Literal["edit", "new_reader", "both"]:
    """Why a document is fetched."""
    if stored is None:
        return "edit"
    (old_reading, old), (new_reading, new) = (_READING.findall(each)[0] for each in (stored, now))
    if old_reading == new_reading:
        return "edit"
    return "new_reader" if old == new else "both"
