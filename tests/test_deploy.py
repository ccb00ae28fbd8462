"""The files in deploy/ and the Dockerfile, as far as they can be tried with no container engine."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml
from PIL import Image, ImageDraw, ImageFont

from bot.environment import Environment
from knowledge.models.hub import cache_folder
from tests.company import ROOT
from tests.fakes.loopback import until
from tests.servers import free_port, is_listening, need

DOT_ENV = """\
SLACK_BOT_TOKEN=xoxb-1   # OAuth & Permissions
SLACK_APP_TOKEN="xapp-1" # in quotes
TEAMS_APP_SECRET='a$b #c'
DOKUWIKI_PASSWORD=p#ss
JIRA_TOKEN=t1 #the bot's
POSTGRES_PASSWORD=p@ss/word
NO_PROXY=.corp.example
"""
MEANT = {
    "SLACK_BOT_TOKEN": "xoxb-1",
    "SLACK_APP_TOKEN": "xapp-1",
    "TEAMS_APP_SECRET": "a$b #c",
    "DOKUWIKI_PASSWORD": "p#ss",
    "JIRA_TOKEN": "t1",
}
MANIFESTS = [
    each
    for file in sorted((ROOT / "deploy/kubernetes").iterdir())
    for each in yaml.safe_load_all(file.read_text())
]


@pytest.fixture
def composed(tmp_path):
    shutil.copytree(ROOT / "deploy", folder := tmp_path / "deploy")
    (folder / ".env").write_text(DOT_ENV)
    command, bare = [need("docker-compose", "docker-compose"), "config"], {"PATH": os.defpath}
    printed = subprocess.run(command, cwd=folder, env=bare, check=True, capture_output=True)
    return yaml.safe_load(printed.stdout.decode().replace("$$", "$"))["services"]


@pytest.mark.parametrize("way", ["beside the settings", "shell", "compose", "docker run"])
def test_one_env_file_gives_the_same_values_in_every_way(way, request, tmp_path, monkeypatch):
    given = {}
    if way == "beside the settings":
        (tmp_path / ".env").write_text(DOT_ENV)
    elif way == "shell":
        printed = subprocess.check_output(["sh", "-ac", f"{DOT_ENV}env"], env={}, text=True)
        given = dict(each.split("=", 1) for each in printed.splitlines())
    elif way == "compose":
        given = request.getfixturevalue("composed")["footnote"]["environment"]
    else:  # Docker's manual: all that follows the first "=" is the value.
        given = dict(each.split("=", 1) for each in DOT_ENV.splitlines())
    for name in given.keys() & MEANT:
        monkeypatch.setenv(name, given[name])
    found = Environment.load(tmp_path)
    assert {name: found[name] for name in MEANT} == MEANT


def test_compose_has_fixed_ports_and_reaches_its_stores_past_a_proxy(composed):
    assert "ports" not in composed["footnote"] and len(composed["balancer"]["ports"]) == 2
    own = Environment(composed["footnote"]["environment"], HTTP_PROXY="proxy:3128")
    assert own["PGPASSWORD"] == composed["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert not any(map(own.network.proxy_for, (own["QDRANT_URL"], "http://wiki.corp.example")))
    adapt = [need("caddy", "caddy"), "adapt", "--config", ROOT / "deploy/Caddyfile"]
    assert subprocess.check_output(adapt).count(b'"name":"footnote"') == 2


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda each: each["kind"])
def test_manifest_fits_its_schema(manifest):
    kubernetes_validate.validate(manifest, "1.30", strict=True)


@pytest.mark.parametrize("manifest", [e for e in MANIFESTS if "template" in e.get("spec", ())])
def test_pod_keeps_its_data_and_does_not_start_without_shared_stores(manifest, company, cohere):
    [container] = manifest["spec"]["template"]["spec"]["containers"]
    mounted = {each["mountPath"]: each["name"] for each in container["volumeMounts"]}
    assert [e["metadata"]["name"] for e in manifest["spec"]["volumeClaimTemplates"]] == [
        mounted["/data"]
    ]
    said = company.run(*container["args"], status=2).stderr
    assert "DATABASE_URL" in said and "QDRANT_URL" in said


class Container:
    """The Dockerfile's own steps, carried out in a folder that stands for the image's root."""

    def __init__(self, root):
        self.root = root
        joined = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
        rooted = re.sub(r"""(?<=[\s="])/(?=src|data|config)""", f"{root}/", joined)
        self.steps = re.findall(r"^([A-Z]+) (.*)", rooted, re.M)
        self.variables = dict(each.split("=") for each in self.step("ENV").split())
        self.variables |= {"PATH": f"{root}/venv/bin", "HOME": f"{root}/home"}
        self.user = int(self.step("USER")) if os.geteuid() == 0 else None

    def step(self, name):
        return [text for each, text in self.steps if each == name][-1]

    def build(self):
        (source := self.root / "src").mkdir()
        for *names, target in (text.split() for each, text in self.steps if each == "COPY"):
            subprocess.run(["cp", "-R", *names, target], cwd=ROOT, check=True)
        arguments = shlex.split(re.search(r"pip install (.*?) &&", self.step("RUN"))[1])
        arguments.remove("--no-cache-dir")
        # The tests' own Python may lie in root's home, where no other user can reach it.
        python = "/usr/bin/python3" if self.user else sys.executable
        uv, venv = Path(sys.executable).with_name("uv"), self.root / "venv"
        subprocess.run([uv, "venv", "--quiet", "--python", python, venv], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", venv, *arguments], check=True)
        shutil.rmtree(source)
        (self.root / "home").mkdir(0o555)
        models = Path(self.variables["XDG_CACHE_HOME"], "footnote/models")
        self.variables["HF_HUB_OFFLINE"] = "1"
        for each in (cache_folder() / "models").glob("*/"):  # As if downloaded before.
            shutil.copytree(each, models / each.name)
        for each in (self.root / "data", *(self.root / "data").rglob("*")):
            os.chown(each, self.user or -1, -1)

    def start(self, command, **options):
        as_user = {"user": self.user, "group": self.user, "extra_groups": []} if self.user else {}
        where = {"cwd": self.step("WORKDIR"), "env": self.variables}
        return subprocess.Popen(command, text=True, **where, **as_user, **options)


@pytest.mark.timeout(600)
def test_image_serves_and_reads_a_scan_as_its_own_user():
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder)).chmod(0o755)
        (container := Container(root)).build()
        (pages := root / "config/pages").mkdir(parents=True)
        scan, font = Image.new("RGB", (1200, 300), "white"), ImageFont.load_default(48)
        ImageDraw.Draw(scan).text((40, 100), "The canteen opens at noon.", "black", font)
        scan.save(pages / "Canteen.pdf")
        (root / "config/footnote.toml").write_text(
            'models.embedder = "local:fast"\n[sources.wiki]\ntype = "folder"\npath = "pages"'
        )
        port = free_port()
        container.variables |= {"FOOTNOTE_HTTP_HOST": "127.0.0.1", "FOOTNOTE_HTTP_PORT": str(port)}
        container.variables["HTTP_PROXY"] = f"http://127.0.0.1:{free_port()}"  # Nothing is there.
        footnote = json.loads(container.step("ENTRYPOINT"))
        with container.start([*footnote, *json.loads(container.step("CMD"))]) as server:
            try:
                until(lambda: is_listening(port) or server.poll() is not None, 200)
                until(lambda: httpx.get(f"http://127.0.0.1:{port}/readyz").is_success, 200)
                check = json.loads(container.step("HEALTHCHECK").partition("CMD")[2])
                assert container.start(check).wait() == 0
                with closing(sqlite3.connect(root / "data/store/catalog.sqlite")) as catalog:
                    assert "noon" in str(catalog.execute("SELECT * FROM passages").fetchall())
            finally:
                server.terminate()
        assert not any((root / "home").iterdir())
