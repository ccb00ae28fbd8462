"""Work that hundreds of tests would repeat is done once in each process.

Usage: python -m tests.shortcuts. It downloads and prepares the models ahead of the tests.
"""

import gc
import subprocess
import tempfile
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from types import SimpleNamespace

from sqlalchemy import inspect

from bot.answer.write.judges import ENTAILMENT_MODEL
from knowledge.catalog import REVISION, migrations
from knowledge.errors import ModelError
from knowledge.index import embedded, shard
from knowledge.index.shared import SharedIndex
from knowledge.models import hub, local
from knowledge.models.choice import full_name

MODELS = [
    full_name(role, choice).removeprefix("local:")
    for role, choice in (("embedder", "local"), ("embedder", "local:fast"), ("reranker", "local"))
] + [ENTAILMENT_MODEL]

_load, _upgrade = local._Encoder, migrations.upgrade
_encoders = {}
_empty_catalog = []


def take():
    local._Encoder, migrations.upgrade = _encoder, _upgrade_or_copy
    gc.set_threshold(50_000, 20, 100)  # By default, collecting takes 7% of the tests' time.


def _encoder(model, *, quantize):
    folder = hub.folder_of(model, quantize=quantize)
    if folder not in _encoders:
        _encoders[folder] = loaded = _load(model, quantize=quantize)
        loaded.run = lru_cache(500)(loaded.run)  # Most tests have the same pages and questions.
    return _encoders[folder]


def _upgrade_or_copy(db, revision):
    """The first empty SQLite catalog goes through the migrations, and the others copy it."""
    if revision != REVISION or db.dialect.name != "sqlite" or inspect(db).get_table_names():
        return _upgrade(db, revision)
    if not _empty_catalog:
        _upgrade(db, revision)
        statements = list(db.connection.driver_connection.iterdump())
        return _empty_catalog.extend(statements[1:-1])  # Without BEGIN and COMMIT.
    for statement in _empty_catalog:
        db.exec_driver_sql(statement)


def copy_empty_shards():
    """Only for the tests' own process, since one that is killed would leave its original behind."""
    embedded.create = _copy_of_an_empty_shard


def _copy_of_an_empty_shard(path, dimensions):
    """Its files are large but hollow, which `cp` sees and `shutil` does not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-R", Path(_empty_shard(dimensions).name, "shard"), path], check=True)
    return SimpleNamespace(close=lambda: None)


@cache
def _empty_shard(dimensions):
    folder = tempfile.TemporaryDirectory()
    shard.create(Path(folder.name, "shard"), dimensions).close()
    return folder


def open_the_index_in_this_process():
    """A sync or `serve` would start a process for it. `test_serve.py` still tests that way."""
    start = SharedIndex.__init__
    SharedIndex.__init__ = lambda index, folder, **_: start(index, folder, in_a_child=False)


def load_prepared_models():
    for model in MODELS:
        if hub.folder_of(model, quantize=True).exists():
            _encoder(model, quantize=True)


if __name__ == "__main__":
    import tests.conftest
    import tests.preloaded  # noqa: F401

    for name in MODELS:
        with suppress(ModelError):  # The tests that need it will say why.
            hub.prepare(name, quantize=True)
