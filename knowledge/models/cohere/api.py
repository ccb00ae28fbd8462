"""Cohere's SDK for one model, with its failures explained."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import cohere
import httpx
from cohere.core import ApiError, ParsingError

from knowledge.errors import KeyRefusedError, ModelError
from knowledge.explanation import explanation
from knowledge.models.http import Endpoint
from knowledge.models.openai.hosting import is_within_reach
from knowledge.network import why_unreachable

_TIMEOUT = 30
_ADVICE = {
    402: " Check the account's billing.",
    404: " Check the model's name in [models], and any address that is set for it.",
    429: " The key's rate limit is used up. A trial key has 1,000 calls a month.",
}


class CohereModel:
    """What the embedder, the reranker and the chat model share: a client, and its errors."""

    def __init__(self, model: str, endpoint: Endpoint) -> None:
        self.name = f"cohere:{model}"
        self.is_outside = not endpoint.self_hosted
        self._model = model
        self._endpoint = endpoint
        is_direct = endpoint.self_hosted and is_within_reach(endpoint.url)
        network = endpoint.network.without_proxy() if is_direct else endpoint.network
        self._http = network.httpx_client(_TIMEOUT)
        # The SDK tries embed and rerank again after a failure that may pass, but never a stream.
        self._client = cohere.AsyncClientV2(
            endpoint.key or "none",  # A company's own deployment may want no key.
            base_url=re.sub(r"(/v[12](/(chat|embed|rerank))?)?/*$", "", endpoint.url),
            client_name="footnote",
            timeout=_TIMEOUT,
            max_retries=1,
            httpx_client=self._http,
        )

    async def locate(self) -> None:
        """Only the settings can say that it is the company's own."""

    async def warm_up(self) -> None:
        """Its models are always loaded."""

    async def close(self) -> None:
        await self._http.aclose()

    def _explanation(self, reply: object, sent: object) -> str:
        return explanation(reply, sent=sent, secrets=[self._endpoint.key])

    @contextmanager
    def _explained(self, sent: object) -> Iterator[None]:
        """Turn any failure into a ModelError, which does not repeat what was `sent`."""
        name = self.name
        garbled = ModelError(f"{name} sent a reply that could not be understood.")
        try:
            yield
        except ApiError as error:
            status, said = error.status_code or 0, self._explanation(error.body, sent)
            if status < 300:
                raise garbled from None
            if status in (401, 498):
                advice = f"Check {self._endpoint.key_name}."
                raise KeyRefusedError(f"{name} answered {status}. {advice}{said}") from None
            raise ModelError(f"{name} answered {status}.{_ADVICE.get(status, '')}{said}") from None
        except httpx.HTTPError as error:
            raise ModelError(f"{name} could not be reached ({why_unreachable(error)}).") from None
        except (AttributeError, LookupError, ParsingError, TypeError, ValueError):
            raise garbled from None
