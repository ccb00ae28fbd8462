"""With local models, nothing calls home."""

import os
import re
import subprocess
import sys

from knowledge.models.choice import DEFAULTS
from knowledge.models.hub import cache_folder, prepare
from tests import files
from tests.company import ROOT
from tests.servers import need

_SYNC_AND_ANSWER = """
import asyncio, importlib, pkgutil
from pathlib import Path
from bot import settings
from bot.answer.types import Question
from bot.app import open_app

async def main():
    async with open_app(*settings.load(Path("footnote.toml"))) as app:
        await app.sync("handbook")
        await app.warm_up()
        print((await app.ask(Question("How often are laptops replaced?"))).text)

asyncio.run(main())
for package in ("bot", "ingest", "knowledge"):  # And so every dependency, whatever uses it.
    for module in pkgutil.walk_packages([str(Path(ROOT) / package)], f"{package}."):
        if not module.name.endswith(("__main__", ".env")):
            importlib.import_module(module.name)
"""


def test_sync_and_answer_try_no_network_and_leave_no_device_id(company, tmp_path):
    """The system calls of all its threads and children are watched."""
    for role in ("embedder", "reranker"):  # Only this first download needs a network.
        prepare(DEFAULTS[role]["local"], quantize=True)
    company.write({"plan.pdf": files.pdf("A plan.")})
    (home := tmp_path / "home").mkdir()
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(ROOT),
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / ".cache"),
    }
    (home / ".cache").mkdir()
    (home / ".cache/footnote").symlink_to(cache_folder())
    trace = tmp_path / "trace"
    watch = [need("strace", "strace"), "-f", "--seccomp-bpf", "-o", trace]
    watch += [
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-e",
        "inject=connect:error=ENETUNREACH",
    ]
    program = [sys.executable, "-c", f"ROOT = {str(ROOT)!r}{_SYNC_AND_ANSWER}"]
    done = subprocess.run(
        [*watch, *program], cwd=company.folder, env=environment, capture_output=True, text=True
    )
    assert "3 years" in done.stdout and not done.returncode, done.stderr
    assert not re.findall(r".*AF_INET.*", trace.read_text())
    assert not [name for _, _, names in os.walk(home) for name in names]
