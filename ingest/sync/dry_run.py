"""A writer that writes nothing, and counts what a sync would embed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ingest.sync.writer import BATCH, Writer
from knowledge.catalog import batches, vectors
from knowledge.catalog.documents import Revision
from knowledge.catalog.state import Collection
from knowledge.document import Passage


@dataclass
class DryRunWriter(Writer):
    """Stands in for `Writer` during `sync --dry-run`."""

    calls: int = 0
    texts: set[str] = field(default_factory=set)

    async def replace(self, revisions: Sequence[Revision], cut: Sequence[Passage]) -> None:
        collection = await self._collection()
        embedder = await self.base.embedder_of(collection)
        for batch in batches(cut, BATCH):
            wanted = set(await self._texts(collection, batch)) - self.texts
            missing = (
                wanted
                - (await self.base.catalog.read(vectors.load, collection.identity, wanted)).keys()
            )
            self.texts |= missing
            self.calls += -(-len(missing) // embedder.texts_per_call)

    async def remove(self, ids: Sequence[str]) -> None:
        pass

    async def hold(self, ids: Sequence[str], *, held: bool) -> None:
        pass

    async def repair(self) -> None:
        pass

    async def restore_lost_points(self) -> None:
        pass

    async def finish(self) -> None:
        pass

    async def _collection(self) -> Collection:
        self.collection = self.collection or await self.base.new_collection()
        return self.collection
