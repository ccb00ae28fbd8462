"""List a source: which documents it has, where they stand, and who may read them."""

from dataclasses import dataclass, field

from ingest.registry import ConfiguredSource
from ingest.sources import Entry, Gone, Source, Unlisted
from knowledge.catalog.grants import Account
from knowledge.errors import DocumentError, SourceError


@dataclass
class Listing:
    entries: dict[str, Entry] = field(default_factory=dict)
    gaps: list[Unlisted] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)
    gone: set[str] = field(default_factory=set)
    inner_pages: dict[str, str] = field(default_factory=dict)
    """By id, the paths of documents that are left to other sources, which read inside this one."""

    def lacks(self, key: str) -> bool:
        """True if the document is surely gone, and not just in a part that could not be listed."""
        unknown = (
            key.startswith(gap.name if gap.prefix is None else gap.prefix) for gap in self.gaps
        )
        return key not in self.entries and (key in self.gone or not any(unknown))


async def read(configured: ConfiguredSource, source: Source) -> Listing:
    listing, settings, policy = Listing(), configured.settings, configured.policy
    try:
        async for each in source.list():
            if isinstance(each, Account):
                listing.accounts.append(each)
            elif isinstance(each, Gone):
                listing.gone.add(each.id)
            elif policy.inner_at(each.name if isinstance(each, Unlisted) else each.path):
                if isinstance(each, Entry):
                    listing.inner_pages[each.id] = each.path
                    listing.gone.add(each.id)
            elif isinstance(each, Unlisted):
                listing.gaps.append(each)
            elif settings.excludes(each.path):
                listing.gone.add(each.id)
            else:
                listing.entries[each.id] = each
    except (AttributeError, DocumentError, LookupError, TypeError, ValueError) as error:
        cause = type(error).__name__
        raise SourceError(
            f"The source's listing was not understood ({cause}). Check its `url`."
        ) from error
    return listing
