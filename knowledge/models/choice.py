"""The [models] table: which provider and model fills each role."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ValidationInfo

from knowledge.section import Section, beside_the_file

DEFAULTS: dict[str, dict[str, str | None]] = {
    "embedder": {
        "local": "sentence-transformers/all-MiniLM-L6-v2",
        "cohere": "embed-v4.0",
        "openai": None,
    },
    "reranker": {"local": "cross-encoder/ms-marco-MiniLM-L6-v2", "cohere": "rerank-v5.0-fast"},
    "chat": {"cohere": "command-a-03-2025", "openai": None},
}
NONE = "none"


def full_name(role: str, choice: str) -> str:
    """Turn "provider" or "provider:model" into the latter."""
    if choice == NONE and role != "embedder":
        return NONE
    provider, _, model = choice.partition(":")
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


class ModelSettings(Section):
    embedder: Choice | None = None
    reranker: Choice | None = None
    chat: Choice | None = None
    precision: Literal["int8", "float32"] = "int8"
    """Of the local models."""
    self_hosted: bool | None = None
    """Whether the OpenAI-compatible server is the company's own. By default, its address says."""

    def chosen(self, role: str, *, has_cohere_key: bool) -> str:
        unset = "cohere" if has_cohere_key else NONE if role == "chat" else "local"
        return getattr(self, role) or full_name(role, unset)
