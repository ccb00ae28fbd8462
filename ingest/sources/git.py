"""A git repository, GitHub's and GitLab's wikis included."""

import asyncio
import base64
import os
import posixpath
import re
import shutil
import signal
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import ClassVar, Literal
from urllib.parse import quote

from pydantic import ValidationInfo, field_validator

from ingest.formats import Page, files, isolated
from ingest.sources import codeowners, wikilinks
from ingest.sources.aliases import Aliases
from ingest.sources.codeowners import CodeOwners
from ingest.sources.documents import document_of
from ingest.sources.filing import filed_at
from ingest.sources.once import Once
from ingest.sources.protocols import Entry, Skipped, SourceContext
from ingest.sources.settings import SourceSettings, UrlTemplate, filled_in
from ingest.sources.wikilinks import Targets
from knowledge.document import Document
from knowledge.errors import SourceError
from knowledge.network import Network, NetworkSettingError
from knowledge.settings import Duration, LocalPath, beside_the_file

_REMOTE = re.compile(
    r"(?:(?P<scheme>\w+)://(?:[^/@]+@)?|[\w.-]+@)(?P<host>[^/:]*)(?P<port>:\d+(?=/))?[:/](?P<path>.+?)(?:\.git)?/?$"
)
_WIKI_FURNITURE = re.compile(r"(.*/)?_(sidebar|footer|header)\.\w+|templates/.*", re.I)
_REF = "refs/heads/synced"
# Git refuses a repository of another owner, as a mounted one is, unless it is told to trust it.
_TRUSTING = "--upload-pack=git -c 'safe.directory=*' upload-pack"
_WANTS_CREDENTIALS = re.compile("could not read (Username|Password)|Authentication failed")
_LINK_MODE = "120000"


class GitSettings(SourceSettings):
    """The settings of a source with `type = "git"`."""

    shapes_documents: ClassVar[set[str]] = {"branch", "host", "web_url"}

    url: str
    branch: str | None = None
    path: str = ""
    host: Literal["github", "gitlab"] | None = None
    web_url: UrlTemplate | None = None
    user: str = "oauth2"
    token_env: str | None = None
    timeout: Duration = 600
    ca_file: LocalPath | None = None

    @field_validator("url")
    @classmethod
    def _remote_or_beside_the_file(cls, url: str, info: ValidationInfo) -> str:
        if re.match(r"https?://[^/]*@", url):
            raise ValueError("keep credentials out of the address, and use `token_env` instead")
        return url if _REMOTE.match(url) else str(beside_the_file(Path(url), info))

    @property
    def location(self) -> str:
        return self.url

    @property
    def paths_start_at(self) -> tuple[str, ...]:
        if (remote := _REMOTE.match(self.url)) and remote["host"]:
            return remote["host"], remote["path"].strip("/")
        return self.local_folder.parts

    @property
    def reads_from(self) -> tuple[str, ...]:
        return *self.paths_start_at, *PurePosixPath(self.path.strip("/")).parts

    @property
    def is_local(self) -> bool:
        return self.url.startswith(("/", "file://"))

    @property
    def local_folder(self) -> Path:
        return Path(self.url.removeprefix("file://").rstrip("/").removesuffix("/.git"))

    @property
    def has_links(self) -> bool:
        return bool(self.page_url("page.md", "main"))

    @property
    def is_wiki(self) -> bool:
        return bool(re.search(r"\.wiki(\.git)?/?$", self.url))

    def spellings(self, pattern: str) -> tuple[str, ...]:
        """A path starts at the repository's root, but a pattern may start at `path`."""
        return pattern, str(PurePosixPath(self.path.strip("/"), pattern.lstrip("/")))

    def page_url(self, name: str, branch: str) -> str:
        if self.web_url:
            return filled_in(self.web_url, name)
        remote = _REMOTE.match(self.url)
        if not remote or not remote["host"]:
            return ""
        is_web = remote["scheme"] in ("http", "https")
        site = (
            f"{remote['scheme']}://{remote['host']}{remote['port'] or ''}"
            if is_web
            else f"https://{remote['host']}"
        )
        project = f"{site}/{remote['path'].removesuffix('.wiki')}"
        on_gitlab = (
            self.host or ("gitlab" if "gitlab" in remote["host"] else "github")
        ) == "gitlab"
        if not self.is_wiki:
            return f"{project}{'/-' if on_gitlab else ''}/blob/{quote(branch)}/{quote(name)}"
        page = PurePosixPath(name.replace(" ", "-")).with_suffix("")
        return (
            f"{project}/-/wikis/{quote(str(page))}"
            if on_gitlab
            else f"{project}/wiki/{quote(page.name)}"
        )

    def open(self, context: SourceContext) -> "Git":
        return Git(self, context)


class Git:
    """Reads the files of one branch, from a clone that it keeps between syncs."""

    def __init__(self, settings: GitSettings, context: SourceContext) -> None:
        self._name = context.name
        self._settings = settings
        self._folder = context.folder / settings.origin
        self._branch = settings.branch or ""
        self._up_to_date = Once(self._update)
        self._last_edits = Once(self._read_last_edits)
        self._link_targets = Once(self._read_link_targets)
        self._under = settings.path.strip("/").removeprefix("./")
        options = {"gc.autoDetach": "false", "core.quotePath": "false"}
        if settings.token_env:  # Through the environment: not on a command line, and not on disk.
            pair = f"{settings.user}:{context.secret(settings.token_env)}".encode()
            options["http.extraHeader"] = f"Authorization: Basic {base64.b64encode(pair).decode()}"
        self._environment = {
            "GIT_SSH_COMMAND": "ssh -o BatchMode=yes",
            **os.environ,
            **context.environment,
            "GIT_DIR": str(self._folder),
            "GIT_TERMINAL_PROMPT": "0",
            "LANGUAGE": "en",  # Some of its messages are recognised.
            "GIT_CONFIG_COUNT": str(len(options)),
            **_way_to(settings, context),
        }
        for number, (key, value) in enumerate(options.items()):
            self._environment |= {
                f"GIT_CONFIG_KEY_{number}": key,
                f"GIT_CONFIG_VALUE_{number}": value,
            }

    async def list(self) -> AsyncIterator[Entry | Skipped]:
        await self._up_to_date()
        under, code_owners = self._under, await self._code_owners()
        tree = await self._git("ls-tree", "-r", "-l", "-z", f"{_REF}:{under}")
        rows = []
        for line in filter(None, tree.decode(errors="replace").split("\0")):
            facts, _, inner = line.partition("\t")
            mode, _, blob, size = facts.split()
            rows.append((f"{under}/{inner}".lstrip("/"), inner, mode, blob, size))
        aliases = Aliases(
            [
                (name, await self._target(name, blob))
                for name, _, mode, blob, _ in rows
                if mode == _LINK_MODE
            ]
        )
        for name, inner, mode, blob, size in rows:
            is_furniture = self._settings.is_wiki and _WIKI_FURNITURE.fullmatch(name)
            is_file = mode.startswith("100")  # Neither a link nor a submodule.
            if not is_file or "/." in f"/{inner}" or is_furniture:
                continue
            if not files.is_supported(name):
                yield Skipped(name)
                continue
            owners = code_owners.of(name)
            version = ":".join(filter(None, (blob, self._branch, owners)))
            yield Entry(name, version, name, aliases.of(name), (blob, int(size), owners), blob)

    async def fetch(self, entry: Entry) -> Document:
        blob, size, owners = entry.details
        await self._up_to_date()
        files.check_size(size)
        data = await self._git("cat-file", "blob", blob)
        page = await isolated.parse(entry.id, data)
        if self._settings.is_wiki:  # A wiki names a page after its file, unless front matter does.
            title = page.title if data.startswith(b"---") else files.name_as_title(entry.id)
            page = replace(page, title=title)
        page = await self._with_wikilinks(page, entry.id)
        edited, author = (await self._last_edits()).get(entry.id, (None, ""))
        url = self._settings.page_url(entry.id, self._branch)
        page = filed_at(replace(page, author=page.author or owners or author), entry.id)
        return document_of(page, self._name, entry.id, url, edited)

    async def aclose(self) -> None:
        """Nothing to close."""

    async def _target(self, link: str, blob: str) -> str:
        written = (await self._git("cat-file", "blob", blob)).decode(errors="replace")
        return posixpath.normpath(PurePosixPath(link).parent / written)

    async def _update(self) -> None:
        url = self._settings.url
        remote = (_TRUSTING, "--", url) if self._settings.is_local else ("--", url)
        if not self._branch:
            head = re.match(
                rb"ref: refs/heads/(\S+)",
                await self._git("ls-remote", "--symref", *remote, "HEAD"),
            )
            if not head:
                raise SourceError(f"{url} is empty, or has no default branch. Set `branch`.")
            self._branch = head[1].decode()
        for is_last_try in (False, True):
            await asyncio.to_thread(self._folder.mkdir, parents=True, exist_ok=True)
            try:
                await self._git("init", "--quiet", "--bare")
                await self._git("fetch", "--quiet", "--no-tags", *remote, f"+{self._branch}:{_REF}")
                return
            except SourceError as error:
                if is_last_try or ".lock" not in str(error):  # A killed git leaves locks behind.
                    raise
                await asyncio.to_thread(shutil.rmtree, self._folder)

    async def _read_last_edits(self) -> dict[str, tuple[float, str]]:
        """By file, when it was last changed and by whom, from one pass over the history."""
        edits: dict[str, tuple[float, str]] = {}
        log = await self._git(
            "log", "-z", "--format=%x01%at %aN <%aE>", "--name-only", "--no-renames", _REF
        )
        for commit in log.decode(errors="replace").split("\x01")[1:]:
            heading, *names = commit.split("\0")
            moment, _, author = heading.partition(" ")
            for each in names:
                edits.setdefault(each.lstrip("\n"), (float(moment), author))
        return edits

    async def _with_wikilinks(self, page: Page, name: str) -> Page:
        settings = self._settings
        targets = await self._link_targets() if wikilinks.are_in(page) else Targets(())

        def address_of(target: str) -> str:
            path = f"{target}.md" if settings.is_wiki else targets.find(target, name)
            return settings.page_url(path, self._branch) if path else ""

        return wikilinks.resolved(page, address_of, label_first=settings.is_wiki)

    async def _read_link_targets(self) -> Targets:
        settings = self._settings
        listed = await self._git("ls-tree", "-r", "-z", "--name-only", _REF)
        paths = listed.decode(errors="replace").split("\0")
        inside = (each for each in paths if each.startswith(f"{self._under}/".lstrip("/")))
        wanted = (each for each in inside if not settings.excludes(each))
        return await asyncio.to_thread(Targets, filter(settings.is_open_to_all_its_readers, wanted))

    async def _code_owners(self) -> CodeOwners:
        there = (
            (await self._git("ls-tree", "--name-only", _REF, *codeowners.PLACES)).decode().split()
        )
        if not (place := next((each for each in codeowners.PLACES if each in there), None)):
            return CodeOwners()
        return await asyncio.to_thread(CodeOwners, await self._git("show", f"{_REF}:{place}"))

    @property
    def _advice_on_credentials(self) -> str:
        """Git answers a refused token by asking for a user name."""
        if variable := self._settings.token_env:
            return f"The host refused the token in {variable}. Check it, its rights and `user`. "
        return "The repository is private, or does not exist. Check `url`, or set `token_env`. "

    async def _git(self, *arguments: str) -> bytes:
        pipes = asyncio.subprocess
        try:
            git = await asyncio.create_subprocess_exec(
                "git",
                *arguments,
                env=self._environment,
                stdin=pipes.DEVNULL,
                stdout=pipes.PIPE,
                stderr=pipes.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise SourceError("A git source needs the `git` program. Install it.") from None
        try:
            async with asyncio.timeout(self._settings.timeout):
                output, problem = await git.communicate()
        except TimeoutError:
            raise SourceError(
                f"git {arguments[0]} took longer than the source's `timeout`."
            ) from None
        finally:
            if git.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(
                        git.pid, signal.SIGKILL
                    )  # With the ssh or HTTP helper that it started.
                await git.wait()
        if git.returncode:
            cause = " ".join(problem.decode(errors="replace").split())[:300]
            advice = self._advice_on_credentials if _WANTS_CREDENTIALS.search(cause) else ""
            raise SourceError(f"{advice}git {arguments[0]} failed: {cause}")
        return output


def _way_to(settings: GitSettings, context: SourceContext) -> dict[str, str]:
    try:
        return Network(context.environment, settings.ca_file).git_variables(settings.url)
    except NetworkSettingError as error:
        raise SourceError(f"{error}.") from None
