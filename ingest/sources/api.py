"""All that a kind of source is written against. These names are public, and stay as they are.

A kind is a subclass of `SourceSettings`, named in the entry point group `footnote.sources`. Its
`open` returns a `Source`. docs/adding-a-source.md works through an example.
"""

from ingest.formats import Page
from ingest.formats.files import is_supported as can_parse
from ingest.formats.isolated import parse as parse_file
from ingest.sources.documents import document_of
from ingest.sources.protocols import (
    ChangeFeed,
    ChecksWebhooks,
    Entry,
    Gone,
    OfferedSecret,
    ReportsPermissions,
    Skipped,
    Source,
    SourceContext,
    Unlisted,
    Webhook,
)
from ingest.sources.settings import MirrorSettings, SourceSettings
from knowledge.access import rule
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document, digest
from knowledge.errors import CursorExpiredError, DocumentError, FormatError, GoneError, SourceError
from knowledge.settings import Duration, LocalPath

__all__ = [
    "Account",
    "ChangeFeed",
    "ChecksWebhooks",
    "CursorExpiredError",
    "Document",
    "DocumentError",
    "Duration",
    "Entry",
    "FormatError",
    "Gone",
    "GoneError",
    "Grant",
    "LocalPath",
    "MirrorSettings",
    "OfferedSecret",
    "Page",
    "ReportsPermissions",
    "Skipped",
    "Source",
    "SourceContext",
    "SourceError",
    "SourceSettings",
    "Unlisted",
    "Webhook",
    "can_parse",
    "digest",
    "document_of",
    "parse_file",
    "rule",
]
