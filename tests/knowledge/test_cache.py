import asyncio
import signal

import pytest

from knowledge.search.cache import MemoryCache, RedisCache
from tests.company import ask
from tests.servers import RedisNode


@pytest.fixture(params=["memory", "redis"])
async def cache(request):
    made = (
        MemoryCache()
        if request.param == "memory"
        else RedisCache(request.getfixturevalue("redis").url)
    )
    yield made
    await made.close()


async def test_gives_back_the_latest_value(cache):
    assert await cache.get("key") is None
    await cache.put("key", b"old")
    await cache.put("key", b"\x00new")
    assert await cache.get("key") == b"\x00new"


async def test_cluster_keeps_the_keys_of_every_node():
    with RedisNode() as one, RedisNode() as other:
        one.join(other)
        cache, keys = RedisCache(one.url), [str(n) for n in range(12)]
        assert await cache.check() is not None
        for key in keys:
            await cache.put(key, b"kept")
        assert [await cache.get(key) for key in keys] == [b"kept"] * 12
        await cache.close()


async def test_memory_forgets_the_least_recently_used():
    cache = MemoryCache(max_bytes=25)
    await cache.put("a", bytes(10))
    await cache.put("b", bytes(10))
    await cache.get("a")
    await cache.put("c", bytes(10))
    assert [key for key in "abc" if await cache.get(key)] == ["a", "c"]


async def test_redis_is_shared_between_starts_and_holds_no_text(company, redis):
    from redis import Redis

    company.environment["REDIS_URL"] = redis.url
    for expected in (False, True):
        async with company.open() as app:
            await app.sync("handbook")
            await app.warm_up()
            assert (await ask(app, "How often are laptops replaced?")).cached is expected
    with Redis.from_url(redis.url) as stored:
        assert b"aptop" not in b"".join(key + stored.get(key) for key in stored.scan_iter())


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
async def test_dead_or_frozen_redis_costs_only_speed(company, redis, how):
    company.environment["REDIS_URL"] = redis.url
    async with company.open() as app:
        await app.sync("handbook")
        await app.warm_up()
        before = await ask(app, "How often are laptops replaced?")
        redis.process.send_signal(how)
        after = await ask(app, "How often are laptops replaced?")
    assert (after.status, after.text, after.cached, after.degraded) == (
        "answered",
        before.text,
        False,
        [],
    )


async def test_redis_that_is_slow_to_connect_to_is_used_all_the_same(redis):
    async def pass_on(reader, writer):
        while data := await reader.read(4096):
            writer.write(data)
        writer.close()

    async def slow_handshake(reader, writer):
        await asyncio.sleep(0.4)
        theirs, to_them = await asyncio.open_connection("127.0.0.1", redis.port)
        await asyncio.gather(pass_on(reader, to_them), pass_on(theirs, writer))

    async with await asyncio.start_server(slow_handshake, "127.0.0.1") as far_away:
        cache = RedisCache(f"redis://127.0.0.1:{far_away.sockets[0].getsockname()[1]}")
        async with asyncio.timeout(8):
            while not await cache.get("key"):
                await cache.put("key", b"value")
                await asyncio.sleep(0.05)
        await cache.close()
