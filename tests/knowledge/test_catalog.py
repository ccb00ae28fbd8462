import asyncio
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text, update

from knowledge.catalog import REVISION, Catalog, leases, state, tables
from knowledge.errors import LeaseLostError, StoreError


@pytest.fixture
def catalog(tmp_path):
    with closing(Catalog(tmp_path / "catalog.sqlite")) as opened:
        yield opened


def test_migrations_build_exactly_the_tables_that_the_code_uses(catalog):
    with catalog.transaction(writes=False) as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_catalog_of_a_newer_release_is_refused(catalog, tmp_path):
    with catalog.transaction(writes=True) as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer Footnote"):
        Catalog(tmp_path / "catalog.sqlite")


def test_damaged_file_is_named_and_left_alone(tmp_path):
    (file := tmp_path / "catalog.sqlite").write_text("not a database " * 100)
    with pytest.raises(StoreError, match=r"catalog\.sqlite.*not a database"):
        Catalog(file)
    assert file.read_text().startswith("not a database")


async def test_lease_has_one_holder_at_a_time(catalog):
    waiting, order = asyncio.Event(), []

    async def second():
        async with leases.hold(catalog, "job", waiting.set):
            order.append("second")

    async with leases.hold(catalog, "job"):
        task = asyncio.create_task(second())
        await waiting.wait()
        order.append("first")
    await task
    assert order == ["first", "second"]


async def test_holder_that_lost_its_lease_writes_nothing(catalog):
    async with leases.hold(catalog, "job") as old:
        await catalog.write(lambda db: db.execute(update(tables.leases).values(expires_at=0)))
        async with leases.hold(catalog, "job"):
            with pytest.raises(LeaseLostError):
                await old.write(state.next_generation)
    assert (await catalog.read(state.get)).generation == ""
