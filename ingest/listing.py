"""List a source, and make the permissions that it reports hold before anything is fetched."""

from dataclasses import dataclass, field

from ingest.sources import Entry, Gap, Gone, Source
from ingest.sources.settings import SourceSettings
from knowledge.catalog import Catalog, grants, leases
from knowledge.catalog.grants import Account
from knowledge.errors import DocumentError, SourceError


@dataclass
class Listing:
    entries: dict[str, Entry] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)
    gone: set[str] = field(default_factory=set)

    def lacks(self, key: str) -> bool:
        """True if the document is surely gone, and not just in a part that could not be listed."""
        unknown = (
            key.startswith(gap.name if gap.prefix is None else gap.prefix) for gap in self.gaps
        )
        return key not in self.entries and (key in self.gone or not any(unknown))


async def read(source: Source, settings: SourceSettings) -> Listing:
    listing = Listing()
    try:
        async for each in source.list():
            if isinstance(each, Gap):
                listing.gaps.append(each)
            elif isinstance(each, Account):
                listing.accounts.append(each)
            elif isinstance(each, Gone) or settings.excludes(each.path):
                listing.gone.add(each.id)
            else:
                listing.entries[each.id] = each
    except (AttributeError, DocumentError, LookupError, TypeError, ValueError) as error:
        cause = type(error).__name__
        raise SourceError(
            f"The source's listing was not understood ({cause}). Check its `url`."
        ) from error
    return listing


async def read_and_apply(
    catalog: Catalog, name: str, source: Source, settings: SourceSettings
) -> Listing:
    if not settings.sweeps:
        return await read(source, settings)
    # One listing at a time, so that an older one never overwrites a newer one's permissions.
    async with leases.hold(catalog, f"sweep {name}") as lease:
        try:
            listing = await read(source, settings)
        except SourceError as error:
            await lease.write(grants.record_failure, name, str(error))
            raise
        granted = {
            key: (each.path, each.grant) for key, each in listing.entries.items() if each.grant
        }
        await lease.write(grants.record_sweep, name, granted, listing.accounts, settings.sweeps[1])
    return listing
