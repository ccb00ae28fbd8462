import os
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings

from tests.company import Company
from tests.fakes.loopback import until
from tests.fakes.models import FakeCohere, FakeOpenAI
from tests.fakes.slack import FakeSlack

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def need(program, package, find=shutil.which):
    """Skip where a server is missing, except in CI, where that would hide a fault."""
    if not (path := find(program)):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{program} is missing: sudo apt-get install {package}")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


@pytest.fixture
def company(tmp_path):
    return Company(tmp_path)


@pytest.fixture
def cohere(company):
    """A fake Cohere, which the company has a key for."""
    with FakeCohere() as fake:
        company.environment |= fake.environment
        yield fake


@pytest.fixture
def openai(company):
    with FakeOpenAI() as fake:
        company.environment |= fake.environment
        yield fake


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
async def app(company):
    """The company's app, synced. Name `cohere` before it to have that used."""
    async with company.open() as opened:
        report = await opened.sync("handbook")
        assert not report.error
        await opened.warm_up()
        yield opened


@pytest.fixture
def redis(tmp_path):
    port = free_port()
    command = [need("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(
        [*command, "--save", ""], cwd=tmp_path, stdout=subprocess.DEVNULL
    ) as server:
        try:
            until(lambda: is_listening(port))
            server.url = f"redis://127.0.0.1:{port}"
            yield server
        finally:
            server.kill()
