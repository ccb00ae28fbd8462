import pytest
from hypothesis import HealthCheck, settings

from tests import shortcuts
from tests.company import Company
from tests.fakes.models import FakeCohere, FakeOpenAI
from tests.fakes.slack import FakeSlack
from tests.servers import Postgres, Redis

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
Company.forks = True
shortcuts.take()
shortcuts.copy_empty_shards()

SLOWEST = (
    "test_deploy.py",
    "test_operating.py",
    "test_no_leaks.py",
    "test_pages.py",
    "test_corrections.py",
    "test_service_faults.py",
)


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)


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
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, company):
    """The address of the company's catalog, which does not exist yet, on each kind of database."""
    if request.param == "postgres":
        company.environment["DATABASE_URL"] = request.getfixturevalue("postgres").database()
    (company.folder / ".footnote").mkdir()
    return company.environment.get("DATABASE_URL") or company.folder / ".footnote/catalog.sqlite"
