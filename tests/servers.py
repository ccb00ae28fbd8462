"""Real Redis, PostgreSQL and proxy servers, on loopback, that a test may stop and start again."""

import base64
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
import redis

from tests.fakes.loopback import until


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


class Server:
    ends_at = signal.SIGKILL

    def __enter__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp())
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def stop(self):
        self.process.send_signal(self.ends_at)
        self.process.wait(30)


class Redis(Server):
    options = ()

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self.options]
        command = [need("redis-server", "redis-server"), *options]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        until(lambda: is_listening(self.port))


class OpenIdProvider(Server):
    """npm's `oidc-provider`, for a bot whose pages are on `pages_port`."""

    def prepare(self):
        self.url, self.pages_port = f"http://127.0.0.1:{self.port}", free_port()
        self.settings = f'[sign_in]\nissuer = "{self.url}"\nclient_id = "footnote"\n'
        self.environment = {"FOOTNOTE_SIGN_IN_SECRET": "the-clients-secret"}

    def start(self):
        script, callback = Path(__file__).with_name("oidc_provider.mjs"), "/sign-in/callback"
        need("oidc-provider", "npm && make servers", lambda e: [*script.parent.glob(f"node*/{e}")])
        command = ["node", script, str(self.port), f"http://127.0.0.1:{self.pages_port}{callback}"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        until(lambda: is_listening(self.port))

    @staticmethod
    def account(email, **claims):
        """The value of the cookie `account`."""
        claims = {"email": email, **(claims or {"email_verified": True})}
        return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")


class RedisNode(Redis):
    def prepare(self):
        self.bus = free_port()
        self.options = ["--cluster-enabled", "yes", "--cluster-port", str(self.bus)]

    def join(self, other):
        """Make a cluster of the two, each with half of the keys."""
        nodes = [redis.Redis(port=each.port) for each in (self, other)]
        for node, slots in zip(nodes, ((0, 8191), (8192, 16383)), strict=True):
            node.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        nodes[0].execute_command("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus)
        until(lambda: all(b"state:ok" in e.execute_command("CLUSTER", "INFO") for e in nodes))


class Proxy(Server):
    """mitmproxy as a company's: it wants a password, and opens TLS with an authority of its own.

    It alone knows the host service.test, whose ports are those of this machine's loopback.
    """

    @property
    def url(self):
        return f"http://footnote:p%40ss@127.0.0.1:{self.port}"

    @property
    def authority(self):
        return self.folder / "mitmproxy-ca-cert.pem"

    def start(self):
        options = {
            "confdir": self.folder,
            "listen_host": "127.0.0.1",
            "listen_port": self.port,
            "proxyauth": "footnote:p@ss",
            "connection_strategy": "lazy",
            "upstream_cert": "false",
            "map_remote": "|^https://service.test:|http://127.0.0.1:",
        }
        command = [need("mitmdump", "mitmproxy"), "--quiet"]
        command += [f"--set={name}={value}" for name, value in options.items()]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        until(lambda: is_listening(self.port))


class Postgres(Server):
    ends_at = signal.SIGQUIT  # As in a crash: the next start recovers from the log.

    def prepare(self):
        def find(name):
            debian = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
            return shutil.which(name) or max(debian, default=None)

        self._programs = Path(need("initdb", "postgresql", find)).parent
        self._as = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self._as["user"] = "nobody"
        options = ["-D", "data", "-U", "footnote", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([self._programs / "initdb", *options], check=True, timeout=60, **self._as)

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.process = subprocess.Popen([self._programs / "postgres", *options], **self._as)
        until(lambda: self._execute("SELECT 1"))

    def database(self):
        """The address of a new, empty one."""
        name = f"d{uuid.uuid4().hex}"
        assert self._execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://footnote@127.0.0.1:{self.port}/{name}"

    def _execute(self, statement):
        with (
            suppress(psycopg.OperationalError),
            psycopg.connect(self._url("postgres"), autocommit=True) as db,
        ):
            return bool(db.execute(statement))
        return False
