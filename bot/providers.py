"""Turn a model's name into its client. Each provider is imported only if it is chosen."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from bot.environment import Environment
from knowledge.errors import SettingsError
from knowledge.models import Embedder, Reranker, hub
from knowledge.models.chat import Chat
from knowledge.models.choice import NONE, ModelSettings, full_name
from knowledge.models.http import Endpoint
from knowledge.models.local import LocalEmbedder, LocalReranker
from knowledge.models.openai.hosting import is_public_service

_ROLES = ("chat", "embedder", "reranker")
_COHERE_URL = "https://api.cohere.com"
_LOCAL_RERANKER = full_name("reranker", "local").removeprefix("local:")


@dataclass
class Providers:
    """Makes the embedder, the rerankers and the chat model that the settings choose."""

    settings: ModelSettings
    environment: Environment
    _local: dict[str, LocalReranker] = field(default_factory=dict)
    _remote_reranker: Reranker | None = None
    _embedders: dict[str, Embedder] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.environment.network.serve_the_model_hub()

    def chosen(self, role: str) -> str:
        own = {f"CO_{role.upper()}_URL", f"CO_{role.upper()}_KEY"} & self.environment.keys()
        return self.settings.chosen(role, has_cohere_key=bool(own or self.environment.cohere_key))

    def embedder(self, name: str) -> Embedder:
        """The embedder of this name. It is made once, and kept until `close`."""
        if name not in self._embedders:
            self._embedders[name] = self._new_embedder(*name.split(":", 1))
        return self._embedders[name]

    def rerankers(self) -> list[Reranker]:
        """The chosen reranker. A remote one has the local model as its fallback."""
        provider, _, model = self.chosen("reranker").partition(":")
        if provider == NONE:
            return []
        if provider == "local":
            return [self._local_reranker(model)]
        from knowledge.models.cohere.reranker import CohereReranker

        self._remote_reranker = self._remote_reranker or CohereReranker(
            model, self._cohere("reranker")
        )
        return [self._remote_reranker, self._local_reranker(_LOCAL_RERANKER)]

    def _local_reranker(self, model: str) -> Reranker:
        return self._local.setdefault(model, LocalReranker(model, quantize=self._quantize))

    def beside_the_others(self, model: str) -> Embedder | None:
        """A further local embedder. None if the others are all folders, to leave the hub alone.

        Call it once the others are made. A folder of the same name among them stands for it.
        """
        local = [each for each in self._embedders if each.startswith("local:")]
        if same := [each for each in local if Path(each).name == Path(model).name]:
            return self._embedders[same[0]]
        names = (*(each.removeprefix("local:") for each in local), *self._local)
        uses_the_hub = not names or not all(Path(each).is_absolute() for each in names)
        is_at_hand = uses_the_hub or hub.folder_of(model, quantize=self._quantize).exists()
        return self.embedder(f"local:{model}") if is_at_hand else None

    def chat(self) -> Chat | None:
        provider, _, model = self.chosen("chat").partition(":")
        if provider == NONE:
            return None
        if provider == "cohere":
            from knowledge.models.cohere.chat import CohereChat

            return CohereChat(model, self._cohere("chat"), self.settings.chat_options)
        from knowledge.models.openai.chat import OpenAIChat

        return OpenAIChat(model, self._endpoint("chat"), self.settings.chat_options)

    async def close(self) -> None:
        for model in (*self._embedders.values(), *self._local.values(), self._remote_reranker):
            if model:
                await model.close()

    def _new_embedder(self, provider: str, model: str) -> Embedder:
        if provider == "local":
            return LocalEmbedder(model, quantize=self._quantize)
        if provider == "cohere":
            from knowledge.models.cohere.embedder import CohereEmbedder

            per_minute = self.settings.cohere_embeds_per_minute
            return CohereEmbedder(model, self._cohere("embedder"), per_minute)
        from knowledge.models.openai.embedder import OpenAIEmbedder

        return OpenAIEmbedder.at(model, self._endpoint("embedder"), self.settings.embedder_options)

    @property
    def _quantize(self) -> bool:
        return self.settings.precision == "int8"

    def _cohere(self, role: str) -> Endpoint:
        """CO_API_KEY belongs to CO_API_URL, or else to Cohere, and is sent nowhere else."""
        environment, key_name = self.environment, f"CO_{role.upper()}_KEY"
        url, key = self._cohere_address(role), environment.get(key_name)
        if not key and _origin(url) == _origin(environment.get("CO_API_URL", _COHERE_URL)):
            key, key_name = environment.cohere_key, "CO_API_KEY"
        is_coheres = is_public_service(urlsplit(url).hostname or "")
        if not key and is_coheres:
            raise SettingsError("A Cohere model needs CO_API_KEY in the environment or in .env.")
        self_hosted = getattr(self.settings, f"{role}_options").self_hosted
        if self_hosted is None and not self._filled_by("openai"):
            addresses = [url, *map(self._cohere_address, self._filled_by("cohere"))]
            self_hosted = self.settings.self_hosted and _is_the_one(url, addresses)
        return Endpoint(url, key, key_name, self_hosted and not is_coheres, environment.network)

    def _cohere_address(self, role: str) -> str:
        own = self.environment.get(f"CO_{role.upper()}_URL")
        return own or self.environment.get("CO_API_URL", _COHERE_URL)

    def _filled_by(self, provider: str) -> list[str]:
        return [each for each in _ROLES if self.chosen(each).startswith(f"{provider}:")]

    def _endpoint(self, role: str) -> Endpoint:
        """The role's server. What was set for "the" server never holds for a second one."""
        # No default address: text that must stay inside never goes out by an oversight.
        if not (url := self._address(role)):
            raise SettingsError(
                "An OpenAI-compatible model needs OPENAI_BASE_URL, such as "
                "http://localhost:11434/v1 for Ollama."
            )
        addresses = [url, *filter(None, map(self._address, self._filled_by("openai")))]
        key_name = f"FOOTNOTE_{role.upper()}_KEY"
        if key_name not in self.environment and self._takes_the_openai_key(url, addresses):
            key_name = "OPENAI_API_KEY"
        options = self.settings.chat_options if role == "chat" else self.settings.embedder_options
        self_hosted = options.self_hosted
        if self_hosted is None and (not self.settings.self_hosted or _is_the_one(url, addresses)):
            self_hosted = self.settings.self_hosted
        key = self.environment.get(key_name)
        return Endpoint(url, key, key_name, self_hosted, self.environment.network)

    def _address(self, role: str) -> str | None:
        own = self.environment.get(f"FOOTNOTE_{role.upper()}_URL")
        return own or self.environment.get("OPENAI_BASE_URL")

    def _takes_the_openai_key(self, url: str, addresses: list[str]) -> bool:
        """It belongs to OPENAI_BASE_URL. With none, to the only server, or else to OpenAI."""
        if base := self.environment.get("OPENAI_BASE_URL"):
            return _origin(url) == _origin(base)
        is_alone = {_origin(each) for each in addresses} == {_origin(url)}
        return is_alone or _origin(url) == "https://api.openai.com"


def _is_the_one(url: str, addresses: list[str]) -> bool:
    """True if no other of these servers can be the one that `models.self_hosted` means."""
    hosts = {urlsplit(each).hostname or "" for each in addresses}
    return {host for host in hosts if not is_public_service(host)} == {urlsplit(url).hostname}


def _origin(url: str) -> str:
    address = urlsplit(url.lower())
    return f"{address.scheme}://{address.netloc}"
