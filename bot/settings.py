"""Read footnote.toml, composing each package's own settings."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationError

from bot.answer.settings import AnswerSettings, DeepSettings
from bot.attributes import zone_named
from bot.environment import Environment
from bot.platforms import ids
from bot.requests.settings import RequestSettings
from ingest.formats.text import decode
from ingest.sources.folder import FolderSettings, is_a_zip_file
from ingest.sources.kinds import NESTED, AnySource
from ingest.sources.settings import SourceSettings
from knowledge.access import is_address
from knowledge.document import digest
from knowledge.errors import DocumentError, SettingsError, UsageError
from knowledge.index import QdrantSettings
from knowledge.models.choice import ModelSettings, Timeouts
from knowledge.models.hub import cache_folder
from knowledge.search.query import SearchSettings
from knowledge.settings import Duration, LocalPath, SettingsTable

FILE_NAME = "footnote.toml"
_SHARED_STORES = ("DATABASE_URL", "QDRANT_URL", "REDIS_URL")
_HTTP_VARIABLES = ("host", "port", "private_host", "private_port")


def _email(text: str) -> str:
    if not is_address(text):
        raise ValueError(f'"{text}" is not an e-mail address')
    return text.strip().lower().removeprefix("user:")


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", text) or text.lower() == ids.SLACK:
        raise ValueError(
            'a source\'s name holds letters, digits, dots or hyphens, and is not "slack"'
        )
    return text


def _pages_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/()?#]+(/(?!\.)[A-Za-z0-9._~-]+)*/?", text):
        raise ValueError(
            'write an address such as "https://tools.example.com/footnote". Its path may hold '
            "letters, digits, dots, hyphens and underscores, and nothing may follow it"
        )
    return text


def _issuer(text: str) -> str:
    if not re.fullmatch(
        r"(https://[^\s/?#]+|http://(localhost|127\.0\.0\.1)(:\d+)?)(/[^\s?#]*)?", text
    ):
        raise ValueError('write the provider\'s address, such as "https://accounts.google.com"')
    return text.removesuffix("/.well-known/openid-configuration")


def _domain(text: str) -> str:
    if not re.fullmatch(r"@?[\w-]+(\.[\w-]+)+", text):
        raise ValueError(f'"{text}" is not a domain such as "example.com"')
    return text.removeprefix("@").lower()


def _time_zone(text: str) -> str:
    if not zone_named(text):
        raise ValueError('write a time zone such as "Europe/Berlin"')
    return text


Email = Annotated[str, AfterValidator(_email)]
SourceName = Annotated[str, AfterValidator(_name)]
ChannelId = Annotated[str, AfterValidator(ids.channel_id)]
Someone = Annotated[str, AfterValidator(ids.someone)]


class AccessSettings(SettingsTable):
    """The [access] table: the directory, trusted guests and private channels."""

    directory: LocalPath | None = None
    trusted_guests: frozenset[Someone] = frozenset()
    private_channels: frozenset[ChannelId] = frozenset()
    """Private channels that may use whatever every one of their members may read."""


class PilotSettings(SettingsTable):
    """The [pilot] table: the people and channels that the bot is limited to."""

    people: frozenset[Someone] | None = None
    channels: frozenset[ChannelId] | None = None


class HttpSettings(SettingsTable):
    """The [http] table: where `serve` listens."""

    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535)
    private_port: int | None = Field(None, ge=0, le=65535)
    """If set, the pages, the API and the metrics are here, and not on `port`."""
    private_host: str = "127.0.0.1"
    url: Annotated[str, AfterValidator(_pages_url)] | None = None
    """Where people reach the pages, if that is not where they listen."""

    @property
    def root_path(self) -> str:
        """The path under which a proxy serves the pages, such as "/footnote". Usually empty."""
        return urlsplit(self.url or "").path.rstrip("/")


class SignInSettings(SettingsTable):
    """The [sign_in] table: an OpenID Connect provider for the web pages."""

    issuer: Annotated[str, AfterValidator(_issuer)]
    client_id: str
    domains: frozenset[Annotated[str, AfterValidator(_domain)]] | None = None
    """Those of the company's addresses. By default, the one that all admins share."""


class KeySettings(SettingsTable):
    """An [api.keys.NAME] table: one key of the HTTP API."""

    key_env: str
    allow_as: bool = False


class ApiSettings(SettingsTable):
    """The [api] table: the keys of the HTTP API, and what they may do."""

    allow_as: bool = False
    """For the key in FOOTNOTE_API_KEY."""
    keys: dict[str, KeySettings] = Field(default_factory=dict)

    @property
    def all_keys(self) -> dict[str, KeySettings]:
        return {"": KeySettings(key_env="FOOTNOTE_API_KEY", allow_as=self.allow_as), **self.keys}


class LimitSettings(SettingsTable):
    """The [limits] table: how much may be asked, and how long it is kept."""

    questions_per_minute: int = Field(20, ge=1)
    daily_tokens: int | None = Field(None, ge=0)
    retention: Duration = 90 * 86400
    queue: int = Field(1000, ge=1)
    """How many messages may be open before the bot says that it is busy."""
    at_once: int = Field(16, ge=1, le=500)
    """On each replica."""


class CorrectionSettings(SettingsTable):
    """The [corrections] table: how quickly old replies are corrected."""

    notify: bool = False
    """Say in the thread that a reply was corrected."""
    per_minute: int = Field(40, ge=1)  # Slack takes about 50 edits a minute.
    per_day: int = Field(500, ge=0)
    """How many questions are asked again. Withdrawals do not count."""


class WikiCheckSettings(SettingsTable):
    """The [wiki_check] table."""

    stale_after: Duration = 730 * 86400
    weekly: bool = True
    """Tell each owner of the faults on their own pages."""


class PriceSettings(SettingsTable):
    """The [prices] table, from which `stats` works out the cost."""

    currency: str = "USD"
    million_input_tokens: float = Field(0, ge=0)
    million_output_tokens: float = Field(0, ge=0)
    thousand_searches: float = Field(0, ge=0)
    minutes_saved: float = Field(5, ge=0, le=480)
    """By each answer that nobody objected to."""


class Settings(SettingsTable):
    """The whole settings file."""

    data_dir: LocalPath = Field(Path(".footnote"), validate_default=True)
    admins: frozenset[Someone] = frozenset()
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = None
    """The company's, for "today". Without it, that of this machine."""
    http: HttpSettings = HttpSettings()
    sign_in: SignInSettings | None = None
    api: ApiSettings = ApiSettings()
    groups: dict[str, frozenset[Email]] = Field(default_factory=dict)
    access: AccessSettings = AccessSettings()
    pilot: PilotSettings = PilotSettings()
    models: ModelSettings = ModelSettings()
    search: SearchSettings = SearchSettings()
    answer: AnswerSettings = AnswerSettings()
    deep: DeepSettings = DeepSettings()
    qdrant: QdrantSettings = QdrantSettings()
    limits: LimitSettings = LimitSettings()
    corrections: CorrectionSettings = CorrectionSettings()
    requests: RequestSettings = RequestSettings()
    wiki_check: WikiCheckSettings = WikiCheckSettings()
    prices: PriceSettings = PriceSettings()
    sources: Annotated[dict[SourceName, AnySource], NESTED] = Field(default_factory=dict)
    _file: Path | None = None

    @property
    def file(self) -> Path | None:
        """The file that these settings were read from, if any."""
        return self._file

    @property
    def timeouts(self) -> Timeouts:
        return self.models.timeouts(
            self.answer.deadline, is_fixed="deadline" in self.answer.model_fields_set
        )

    @property
    def names_slack_groups(self) -> bool:
        return any(name.startswith(ids.SLACK_GROUPS) for name in self.named_groups())

    def named_groups(self) -> set[str]:
        """The groups that these settings grant something to."""
        named = {*self.admins, *self.access.trusted_guests, *(self.pilot.people or ())}
        for source in self.sources.values():
            named.update(
                source.readers, source.experts, *(each.readers for each in source.restrict)
            )
        return {each.removeprefix("group:") for each in named if each.startswith("group:")}


def locate(given: Path | None) -> Path:
    return (given or Path(os.environ.get("FOOTNOTE_CONFIG") or FILE_NAME)).absolute()


def load(given: Path | None) -> tuple[Settings, Environment]:
    """Find and read the settings file, and the environment that goes with it."""
    file = locate(given)
    try:
        written = tomllib.loads(decode(file.read_bytes()))
    except FileNotFoundError:
        raise SettingsError(
            f"There is no settings file {file}. Run `footnote init`, or ask with `--docs FOLDER`."
        ) from None
    except (OSError, DocumentError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{file} cannot be read: {error}") from error
    environment = Environment.beside(file)
    # A container image fixes these, whatever the mounted file says.
    if "FOOTNOTE_DATA_DIR" in environment:
        written["data_dir"] = environment["FOOTNOTE_DATA_DIR"]
    if (http := _http_in(environment)) and isinstance(written.setdefault("http", {}), dict):
        written["http"] |= http
    return validate(written, file), environment


def _http_in(environment: Environment) -> dict[str, str]:
    names = {key: f"FOOTNOTE_HTTP_{key.upper()}" for key in _HTTP_VARIABLES}
    return {key: environment[name] for key, name in names.items() if name in environment}


def validate(written: dict[str, Any], file: Path) -> Settings:
    """Check a parsed settings file. Raise SettingsError, which names each mistake."""
    try:
        settings = Settings.model_validate(
            written, context={"folder": file.parent, "someone": ids.someone}
        )
    except ValidationError as error:
        lines = "".join(f"\n  {_problem(each)}" for each in error.errors())
        raise SettingsError(f"{file} has a mistake:{lines}") from None
    settings._file = file
    return settings


def _problem(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as a line for whoever wrote the file."""
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"{key}: this setting is required, so add it"
    return f"{key}: {error['msg'].removeprefix('Value error, ')}".removeprefix(": ")


def for_source(source: Path | SourceSettings, given: Path | None) -> tuple[Settings, Environment]:
    """Settings for just one folder or source, with stores of its own.

    If there is a settings file, its models are used. Its chat apps and its address are not, since
    they belong to a bot with other sources and other readers.
    """
    if isinstance(source, Path):
        if source.is_file() and not is_a_zip_file(source):
            raise UsageError(f"{source} is neither a folder nor a zip file.")
        if not source.exists():
            raise UsageError(f"The folder {source} does not exist.")
        source = FolderSettings(path=source)
    if given or locate(given).exists():
        settings, environment = load(given)
    else:
        environment = Environment.load(Path.cwd())
        settings = validate({"http": _http_in(environment)}, locate(None))
    for name in list(environment):
        if name in _SHARED_STORES or name.startswith(("SLACK_", "TEAMS_")):
            del environment[name]
    embedder = settings.models.chosen("embedder", has_cohere_key=bool(environment.cohere_key))
    key = digest(source.location, embedder, settings.models.precision)[:16]
    own = {
        "data_dir": cache_folder() / "folders" / key,
        "sources": {Path(source.location).stem or "docs": source},
        "http": settings.http.model_copy(update={"url": None}),
        "sign_in": None,
    }
    settings = settings.model_copy(update=own)
    settings._file = None  # So that no reload puts the file's sources in the place of this one.
    return settings, environment
