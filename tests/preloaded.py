"""What `forking` imports once, for all the commands that it runs."""

import gc
import tempfile
from pathlib import Path

import alembic.command  # noqa: F401
import httpcore  # noqa: F401
import psycopg  # noqa: F401
import redis.asyncio  # noqa: F401
import uvicorn.protocols.http.auto  # noqa: F401
import uvloop  # noqa: F401

import bot.cli
import bot.monthly.pages
import bot.platforms.slack.listeners
import bot.platforms.teams.listener
import bot.serve
import bot.teaching.pages  # noqa: F401
import ingest.formats.storage  # noqa: F401
import knowledge.index.server  # noqa: F401
import tests.forking  # noqa: F401
from ingest.formats import files
from knowledge.catalog import Catalog
from knowledge.models.cohere.api import CohereModel
from knowledge.models.http import Endpoint
from knowledge.network import Network
from knowledge.text import language
from tests import shortcuts

shortcuts.take()
shortcuts.load_prepared_models()
language.load()
Network({}).certificates()
CohereModel(
    "any", Endpoint("http://127.0.0.1", "key", "", None, Network({}))
)  # The first one imports most of the SDK.
files.parse("page.md", "# Café".encode())
with tempfile.TemporaryDirectory() as folder:
    Catalog(Path(folder, "catalog.sqlite")).close()
gc.freeze()
