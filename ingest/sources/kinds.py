"""Every kind of source, by its `type` in the settings."""

from typing import Annotated

from pydantic import AfterValidator, PlainValidator, ValidationInfo

from ingest.sources.confluence.settings import ConfluenceSettings
from ingest.sources.folder import FolderSettings
from ingest.sources.git import GitSettings
from ingest.sources.mediawiki import MediaWikiSettings
from ingest.sources.notion import NotionSettings
from ingest.sources.settings import SourceSettings
from ingest.sources.website import WebsiteSettings
from knowledge.settings import nearest

KINDS: dict[str, type[SourceSettings]] = {
    "folder": FolderSettings,
    "confluence": ConfluenceSettings,
    "notion": NotionSettings,
    "mediawiki": MediaWikiSettings,
    "git": GitSettings,
    "website": WebsiteSettings,
}


def _of_its_kind(given: object, info: ValidationInfo) -> SourceSettings:
    if isinstance(given, SourceSettings):
        return given
    if not isinstance(given, dict) or "type" not in given:
        raise ValueError(f"a source needs a `type`: one of {', '.join(KINDS)}")
    kind = str(given["type"])
    if kind not in KINDS:
        raise ValueError(f'unknown type "{kind}". Did you mean "{nearest(kind, KINDS)}"?')
    return KINDS[kind].model_validate(given, context=info.context)


AnySource = Annotated[SourceSettings, PlainValidator(_of_its_kind)]


def _each_among_the_others(given: dict[str, SourceSettings]) -> dict[str, SourceSettings]:
    return {
        name: each.among({key: other for key, other in given.items() if key != name})
        for name, each in given.items()
    }


NESTED = AfterValidator(_each_among_the_others)
"""For a table of sources: one that holds another does not publish the inner one's pages."""
