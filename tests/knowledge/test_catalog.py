import asyncio
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, update

from bot.store import answers, inbox, queue
from bot.store.inbox import Incoming
from knowledge.catalog import (
    REVISION,
    Catalog,
    copying,
    leases,
    migrations,
    revision_of,
    state,
    tables,
)
from knowledge.errors import LeaseLostError, StoreError
from tests.company import ROOT, ask, changes

READ_AGAIN = {"unchanged": 2, "changed": 1}
"""The files are newer than an old catalog, and the one in a folder gains that folder's name."""


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, company):
    if request.param == "postgres":
        company.environment["DATABASE_URL"] = request.getfixturevalue("postgres").database()
    (company.folder / ".footnote").mkdir()
    return company.environment.get("DATABASE_URL") or company.folder / ".footnote/catalog.sqlite"


@pytest.fixture
def catalog(where):
    with closing(Catalog(where)) as opened:
        yield opened


@pytest.fixture
def first(where, tmp_path):
    return released("0001", where, tmp_path)


def released(revision, where, tmp_path):
    """Put a catalog there as the release with that format stored it."""
    file = where if isinstance(where, Path) else tmp_path / "old.sqlite"
    with closing(sqlite3.connect(file)) as db:
        db.executescript((ROOT / f"tests/data/catalog-{revision}.sql").read_text())
    if file != where:
        with (
            closing(Catalog(file, migrate=False)) as old,
            closing(Catalog(where, migrate=False)) as new,
            old.transaction(writes=False) as source,
            new.transaction(writes=True) as target,
        ):
            migrations.upgrade(target, revision)
            (reflected := MetaData()).reflect(target)
            copying.copy_rows(reflected, source, target)
    return where


async def test_catalog_of_the_first_release_opens_whole(first, company, cohere):
    cohere.dimensions = 16
    async with company.open() as app:
        ids = [row.id for row in company.sql("SELECT id FROM answers ORDER BY created_at")]
        leave, parking, pay = [await app.catalog.read(answers.load, key) for key in ids]
        assert leave.pages("cited") == {("handbook", "leave.md")} and len(leave.uses) == 3
        assert (parking.status, pay.person, pay.input_tokens) == (
            "declined",
            "ana@example.com",
            100,
        )
        assert (await app.catalog.read(inbox.sent, leave.id)).channel == "C1"
        assert await changes(app) == READ_AGAIN and len(cohere.embedded) == 1
        assert "25 days" in (await ask(app, "How much annual leave do employees get?")).text
        assert company.sql("SELECT count(*) FROM names WHERE title IS NOT NULL") == [(3,)]
        copies = app.catalog.old_copies
    assert len(copies) == isinstance(first, Path)
    for copy in copies:
        with closing(Catalog(copy, migrate=False)) as old, old.transaction(writes=False) as db:
            assert revision_of(db) == "0001"


async def test_catalog_0002_opens_whole_and_knows_what_its_replies_rest_on(
    where, company, cohere, tmp_path
):
    cohere.dimensions = 16
    released("0002", where, tmp_path)
    async with company.open() as app:
        ids = [row.id for row in company.sql("SELECT id FROM answers ORDER BY created_at")]
        stored = [await app.catalog.read(answers.load, key) for key in ids]
        [written] = (each for each in stored if each.is_by_model)
        [quoted] = (each for each in stored if not each.is_by_model)
        assert written.rests_on == written.pages("cited", "given") > written.pages("cited")
        assert quoted.rests_on == quoted.pages("cited") and quoted.text
        assert await changes(app) == READ_AGAIN and len(cohere.embedded) == 1
        assert "25 days" in (await ask(app, "How much annual leave do employees get?")).text


def test_older_passages_get_their_language_and_are_indexed_again(where, company, tmp_path):
    released("0002", where, tmp_path)
    german = "Alle Beschäftigten haben Anspruch auf dreißig Tage Urlaub im Jahr."
    company.sql(f"UPDATE passages SET text = '{german}' WHERE document = 'laptops.md'")
    Catalog(where).close()
    foreign = company.sql("SELECT document, language FROM passages WHERE language <> 'en'")
    assert foreign == [("laptops.md", "de")]
    assert company.sql("SELECT count(*) FROM dirty") == [(3,)]


def test_two_replicas_may_migrate_at_once(first, company):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    for process in [company.start("audit", **pipes) for _ in range(3)]:
        assert process.communicate(timeout=60)[0] == "No changes yet.\n"
    assert company.sql("SELECT count(*) FROM uses WHERE role = 'cited'") == [(2,)]


def test_backup_leaves_an_old_catalog_as_it_is_and_a_restore_migrates(first, company):
    company.run("backup", "old")
    assert company.sql("SELECT * FROM alembic_version") == [("0001",)]
    with closing(Catalog(first)) as catalog:
        copying.restore(company.folder / "old", catalog, replace=True)
    assert company.sql("SELECT count(*) FROM uses WHERE role = 'cited'") == [(2,)]


def test_migrations_build_exactly_the_tables_that_the_code_uses(catalog):
    with catalog.transaction(writes=False) as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_catalog_of_a_newer_release_is_refused_untouched(catalog, company):
    company.sql("UPDATE alembic_version SET version_num = '9999'")
    before = company.dump()
    assert "newer Footnote" in company.run("sync", status=1).stderr
    assert company.dump() == before and not catalog.old_copies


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


async def test_each_message_goes_to_one_worker_and_people_take_turns(catalog, where):
    for n, (asker, thread) in enumerate(zip("aaabc", "12345", strict=True)):
        message = Incoming("slack", "C", str(n), thread, asker, "mention", "?")
        assert [await catalog.write(inbox.receive, message) for _ in range(2)] == [True, False]
    await catalog.write(inbox.receive, Incoming("slack", "C", "9", "4", "d", "mention", "?"))
    with closing(Catalog(where)) as other:
        turns = await asyncio.gather(
            *(
                each.write(queue.claim, ["slack"], leases.new_holder(), 3, 3)
                for each in (catalog, other)
            )
        )
    assert sorted("".join(job.message.message_id for job in jobs) for jobs in turns) == [
        "034",
        "12",
    ]
