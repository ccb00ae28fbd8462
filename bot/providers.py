"""Turn a model's name into its client. Each provider is imported only if it is chosen."""

import ipaddress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from bot.environment import Environment
from knowledge.errors import SettingsError
from knowledge.models import Embedder, Reranker, hub
from knowledge.models.chat import Chat
from knowledge.models.choice import NONE, ModelSettings, full_name
from knowledge.models.local import LocalEmbedder, LocalReranker

if TYPE_CHECKING:
    from knowledge.models.openai.server import Endpoint

_LOCAL_RERANKER = full_name("reranker", "local").removeprefix("local:")


@dataclass
class Providers:
    """Makes the embedder, the rerankers and the chat model that the settings choose."""

    settings: ModelSettings
    environment: Environment
    _local: dict[str, LocalReranker] = field(default_factory=dict)
    _remote_reranker: Reranker | None = None
    _embedders: dict[str, Embedder] = field(default_factory=dict)

    def chosen(self, role: str) -> str:
        return self.settings.chosen(role, has_cohere_key=bool(self.environment.cohere_key))

    def embedder(self, name: str) -> Embedder:
        """The embedder of this name. It is made once, and kept until `close`."""
        if name not in self._embedders:
            self._embedders[name] = self._new_embedder(*name.split(":", 1))
        return self._embedders[name]

    def rerankers(self, *, needs_local: bool = False) -> list[Reranker]:
        """The chosen reranker. A remote one has the local model as its fallback, if at hand."""
        provider, _, model = self.chosen("reranker").partition(":")
        if provider == NONE:
            return []
        if provider == "local":
            return [self.local_reranker(model)]
        from knowledge.models.cohere.reranker import CohereReranker

        self._remote_reranker = self._remote_reranker or CohereReranker(model, *self._cohere())
        rerankers = [self._remote_reranker]
        if needs_local or hub.folder_of(_LOCAL_RERANKER, quantize=self._quantize).exists():
            rerankers.append(self.local_reranker())
        return rerankers

    def local_reranker(self, model: str = _LOCAL_RERANKER) -> Reranker:
        return self._local.setdefault(model, LocalReranker(model, quantize=self._quantize))

    def chat(self) -> Chat | None:
        provider, _, model = self.chosen("chat").partition(":")
        if provider == NONE:
            return None
        if provider == "cohere":
            from knowledge.models.cohere.chat import CohereChat

            return CohereChat(model, *self._cohere(), calls_tools=self.settings.chat_options.tools)
        from knowledge.models.openai.chat import OpenAIChat

        return OpenAIChat(model, self._openai("FOOTNOTE_CHAT_URL"), self.settings.chat_options)

    async def close(self) -> None:
        for model in (*self._embedders.values(), *self._local.values(), self._remote_reranker):
            if model:
                await model.close()

    def _new_embedder(self, provider: str, model: str) -> Embedder:
        if provider == "local":
            return LocalEmbedder(model, quantize=self._quantize)
        if provider == "cohere":
            from knowledge.models.cohere.embedder import CohereEmbedder

            return CohereEmbedder(model, *self._cohere(), self.settings.cohere_embeds_per_minute)
        from knowledge.models.openai.embedder import OpenAIEmbedder

        return OpenAIEmbedder(
            model, self._openai("FOOTNOTE_EMBEDDER_URL"), self.settings.embedder_options
        )

    @property
    def _quantize(self) -> bool:
        return self.settings.precision == "int8"

    def _cohere(self) -> tuple[str, str | None]:
        if not self.environment.cohere_key:
            raise SettingsError("A Cohere model needs CO_API_KEY in the environment or in .env.")
        return self.environment.cohere_key, self.environment.get("CO_API_URL")

    def _openai(self, own_address: str) -> "Endpoint":
        from knowledge.models.openai.server import Endpoint

        # No default address: text that must stay inside never goes out by an oversight.
        url = self.environment.get(own_address) or self.environment.get("OPENAI_BASE_URL")
        if not url:
            raise SettingsError(
                "An OpenAI-compatible model needs OPENAI_BASE_URL, such as "
                "http://localhost:11434/v1 for Ollama."
            )
        is_inside = self.settings.self_hosted
        if is_inside is None:
            is_inside = _is_private(urlsplit(url).hostname or "")
        return Endpoint(url, self.environment.get("OPENAI_API_KEY"), not is_inside)


def _is_private(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".internal", ".local", ".localhost", ".svc"))
