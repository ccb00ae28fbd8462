"""Every kind of source, by its `type` in the settings."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Annotated

from pydantic import AfterValidator, PlainValidator, ValidationInfo

from ingest.sources.protocols import Source
from ingest.sources.settings import SourceSettings
from knowledge.errors import SourceError
from knowledge.settings import nearest

GROUP = "footnote.sources"


@cache
def installed() -> dict[str, EntryPoint]:
    """Every kind that an installed package offers, Footnote's own included, by its `type`."""
    found = {each.name: each for each in entry_points(group=GROUP)}
    if not found:
        raise ValueError("no kind of source is installed. Install Footnote again, with pip")
    return dict(sorted(found.items()))


def settings_class(kind: str) -> type[SourceSettings]:
    """Import one kind. Only the kinds that the settings name are ever imported."""
    if kind not in installed():
        raise ValueError(f'unknown type "{kind}". Did you mean "{nearest(kind, installed())}"?')
    try:
        found = installed()[kind].load()
    except (AttributeError, ImportError) as error:
        raise ValueError(f'the type "{kind}" cannot be loaded: {error}') from error
    if not (isinstance(found, type) and issubclass(found, SourceSettings)):
        raise ValueError(f'the entry point of "{kind}" must name a subclass of SourceSettings')
    return found


def check_permissions(settings: SourceSettings, source: Source) -> None:
    """Raise SourceError if permissions would be ignored, or are expected and cannot be read."""
    faulty = f'The type "{settings.type}" is faulty:'
    missing = [name for name in ("grants", "accounts") if not hasattr(source, name)]
    if settings.sweeps and missing:
        raise SourceError(
            f"{faulty} its settings are MirrorSettings, so its source needs a method "
            f"`{missing[0]}`."
        )
    if not settings.sweeps and not missing:
        raise SourceError(
            f"{faulty} its source has `grants` and `accounts`, so its settings class must derive "
            "from MirrorSettings."
        )


def _of_its_kind(given: object, info: ValidationInfo) -> SourceSettings:
    if isinstance(given, SourceSettings):
        return given
    if not isinstance(given, dict) or "type" not in given:
        raise ValueError(f"a source needs a `type`: one of {', '.join(installed())}")
    return settings_class(str(given["type"])).model_validate(given, context=info.context)


AnySource = Annotated[SourceSettings, PlainValidator(_of_its_kind)]


def _each_among_the_others(given: dict[str, SourceSettings]) -> dict[str, SourceSettings]:
    return {
        name: each.among({key: other for key, other in given.items() if key != name})
        for name, each in given.items()
    }


NESTED = AfterValidator(_each_among_the_others)
"""For a table of sources: one that holds another does not publish the inner one's pages."""
