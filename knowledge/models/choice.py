"""The [models] table: which provider and model fills each role."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue, ValidationInfo

from knowledge.settings import Duration, SettingsTable, beside_the_file

DEFAULTS: dict[str, dict[str, str | None]] = {
    "embedder": {
        "local": "sentence-transformers/all-mpnet-base-v2",
        "cohere": "embed-v4.0",
        "openai": None,
    },
    "reranker": {"local": "cross-encoder/ms-marco-MiniLM-L6-v2", "cohere": "rerank-v5.0-fast"},
    "chat": {"cohere": "command-a-03-2025", "openai": None},
}
NONE = "none"
_NAMED = {("embedder", "local:fast"): "local:sentence-transformers/all-MiniLM-L6-v2"}
_STEP_SHARE = 1 / 7
_QUOTING_SHARE = 0.15


def full_name(role: str, choice: str) -> str:
    """Turn "provider" or "provider:model" into the latter."""
    if choice == NONE and role != "embedder":
        return NONE
    provider, _, model = _NAMED.get((role, choice), choice).partition(":")
    if provider not in DEFAULTS[role]:
        known = [*DEFAULTS[role], *([NONE] if role != "embedder" else [])]
        raise ValueError(
            f'write "PROVIDER" or "PROVIDER:MODEL", where the provider is one of {", ".join(known)}'
        )
    if not (named := model or DEFAULTS[role][provider]):
        raise ValueError(f'name the server\'s model, as in "{provider}:llama3.1"')
    return f"{provider}:{named}"


def _checked(choice: str, info: ValidationInfo) -> str:
    name = full_name(str(info.field_name), choice)
    if name.startswith(("local:.", "local:/", "local:~")):
        return f"local:{beside_the_file(Path(name.removeprefix('local:')), info)}"
    return name


Choice = Annotated[str, AfterValidator(_checked)]


def _leaves_the_call_alone(extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if own := sorted(extra.keys() & {"model", "messages", "input", "stream", "tools"}):
        raise ValueError(f'"{own[0]}" is set by Footnote itself')
    return extra


class RoleOptions(SettingsTable):
    """The options that every role has, as in [models.reranker_options]."""

    timeout: Duration | None = None
    """For one call during a question, its wait for a free place included."""
    self_hosted: bool | None = None
    """Whether this role's server is the company's own."""


class ServerOptions(RoleOptions):
    """The further options of a role that a server may fill."""

    parallel: int | None = Field(None, ge=1)
    """How many calls each replica has open at once."""
    extra: Annotated[dict[str, JsonValue], AfterValidator(_leaves_the_call_alone)] = Field(
        default_factory=dict
    )
    """Further fields for every request."""


class EmbedderOptions(ServerOptions):
    """The [models.embedder_options] table. Well-known models get their prefixes by name."""

    query_prefix: str | None = None
    passage_prefix: str | None = None


class ChatOptions(ServerOptions):
    """The [models.chat_options] table."""

    tools: bool = True
    """False for a model that cannot call tools. Deep mode then works without it."""


@dataclass(frozen=True)
class Timeouts:
    """In seconds: for a whole answer, and for one call to each model."""

    deadline: float
    embedder: float
    reranker: float
    chat: float
    """For a short reply, such as a rewritten question."""
    writing: float
    quoting: float
    """What is kept back of the deadline, so that the pages can be quoted if writing fails."""
    waits_for_writing: bool
    """The chat model has a `timeout` of its own, so its first words are never overdue before."""


class ModelSettings(SettingsTable):
    """The [models] table."""

    embedder: Choice | None = None
    reranker: Choice | None = None
    chat: Choice | None = None
    precision: Literal["int8", "float32"] = "int8"
    """Of the local models."""
    self_hosted: bool | None = None
    """Whether the models' server is the company's own. With several, each role says."""
    cohere_embeds_per_minute: int = Field(1800, ge=96)
    """For syncs. A key may embed 2,000 texts a minute, and the rest are left to questions."""
    embedder_options: EmbedderOptions = EmbedderOptions()
    reranker_options: RoleOptions = RoleOptions()
    chat_options: ChatOptions = ChatOptions()

    def timeouts(self, deadline: float, *, is_fixed: bool) -> Timeouts:
        """Share out an answer's time among the models.

        Unless the deadline `is_fixed`, it grows by the roles' own timeouts.
        """
        roles = (self.embedder_options, self.reranker_options, self.chat_options)
        # The chat model may be called twice: to rewrite, and to write.
        more = 0 if is_fixed else sum(each.timeout or 0 for each in (*roles, self.chat_options))
        whole, quoting = deadline + more, deadline * _QUOTING_SHARE
        embedder, reranker, chat = (
            min(each.timeout or deadline * _STEP_SHARE, (whole - quoting) / 2) for each in roles
        )
        writing = min(self.chat_options.timeout or whole, whole - quoting)
        waits = self.chat_options.timeout is not None
        return Timeouts(whole, embedder, reranker, chat, writing, quoting, waits)

    def chosen(self, role: str, *, has_cohere_key: bool) -> str:
        unset = "cohere" if has_cohere_key else NONE if role == "chat" else "local"
        return getattr(self, role) or full_name(role, unset)
