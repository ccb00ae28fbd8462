"""What the admin commands and the admins' web pages work with."""

from dataclasses import dataclass

from bot.admin.reports.gaps import GapReporter
from bot.admin.reports.status import StatusReporter
from bot.answer.service import Answerer
from bot.people import People
from bot.settings import Settings
from bot.store import Store
from ingest.registry import SourceRegistry
from knowledge.base import KnowledgeBase


@dataclass(frozen=True)
class AdminServices:
    """The services that an admin's command or page may use. Each takes only what it needs."""

    store: Store
    base: KnowledgeBase
    sources: SourceRegistry
    people: People
    status: StatusReporter
    gaps: GapReporter
    answerer: Answerer
    settings: Settings
    """As at the start. Ask `sources` and `people` for whatever a reload can change."""
