import asyncio
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import update

from bot.chat.messages import ChatQuestion
from bot.store import Store, inbox, queue
from bot.store import tables as bot_tables
from knowledge.catalog import (
    REVISION,
    Catalog,
    leases,
    state,
    tables,
)
from knowledge.catalog.lookout import until_worth_a_look
from knowledge.errors import LeaseLostError, StoreError


@pytest.fixture
def catalog(where):
    with closing(Catalog(where)) as opened:
        yield opened


def test_migrations_build_exactly_the_tables_that_the_code_uses(catalog):
    with catalog.transaction(writes=False) as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, [tables.metadata, bot_tables.metadata]) == []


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


def mention(key, thread, asker):
    place = {"platform": "slack", "channel": "C", "message_id": key, "thread": thread}
    return ChatQuestion(**place, asker=asker, addressing="mention", text="?")


async def test_each_message_goes_to_one_worker_and_people_take_turns(catalog, where):
    for n, (asker, thread) in enumerate(zip("aaabc", "12345", strict=True)):
        message = mention(str(n), thread, asker)
        assert [await catalog.write(inbox.receive, message) for _ in range(2)] == [True, False]
    await catalog.write(inbox.receive, mention("9", "4", "d"))
    with closing(Catalog(where)) as other:
        turns = await asyncio.gather(
            *(
                Store(each).write_unlocked(queue.claim, ["slack"], leases.new_holder(), 3, 3)
                for each in (catalog, other)
            )
        )
    assert sorted("".join(job.message.message_id for job in jobs) for jobs in turns) == [
        "034",
        "12",
    ]


async def test_task_sleeps_through_a_quiet_time_and_wakes_at_anothers_write(where):
    with closing(Catalog(where)) as catalog, closing(Catalog(where)) as other:
        await catalog.written_at()
        catalog._written_at -= 3600
        sleeping = asyncio.create_task(until_worth_a_look(catalog, 0.01))
        if catalog.file:  # PostgreSQL also tells of writes to its other databases.
            assert not (await asyncio.wait([sleeping], timeout=0.6))[0]
        await other.write(state.put, "key", "value")
        await asyncio.wait_for(sleeping, 20)


def test_looking_for_work_does_not_go_through_old_messages(tmp_path):
    with closing(Catalog(tmp_path / "db")) as catalog, catalog.transaction(writes=True) as db:
        for n in range(300):
            old = {"channel": "c", "message_id": str(n), "thread": str(n), "asker": "a"}
            inbox.receive(db, ChatQuestion(platform="slack", addressing="direct", text="?", **old))
        db.execute(update(bot_tables.inbox).values(state="done"))
        steps = []
        db.connection.set_progress_handler(lambda: steps.append(1), 1)
        assert not queue.has_work(db, ["slack"]) and 0 < len(steps) < 300
