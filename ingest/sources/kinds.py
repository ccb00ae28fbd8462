"""Every kind of source, by its `type` in the settings."""

from typing import Annotated

from pydantic import PlainValidator, ValidationInfo

from ingest.sources.folder import FolderSettings
from ingest.sources.settings import SourceSettings
from knowledge.section import nearest

KINDS: dict[str, type[SourceSettings]] = {"folder": FolderSettings}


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
