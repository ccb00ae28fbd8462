"""Cohere's SDK for one model, with its failures explained."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import cohere
import httpx
from cohere.core import ApiError, ParsingError

from knowledge.errors import ModelError
from knowledge.explanation import explanation
from knowledge.network import Network

_URL = "https://api.cohere.com"
_TIMEOUT = 30
_ADVICE = {
    401: " Check CO_API_KEY.",
    402: " Check the account's billing.",
    404: " Check the model's name in [models].",
    429: " The key's rate limit is used up. A trial key has 1,000 calls a month.",
}


def _is_not_from_the_sdk(record: logging.LogRecord) -> bool:
    """It logs a streamed event that it cannot read, with the page's text that the event holds."""
    return not record.pathname.startswith(cohere.__path__[0])


for _name in (None, "cohere.core.pydantic_utilities"):
    logging.getLogger(_name).addFilter(_is_not_from_the_sdk)


class CohereModel:
    """What the embedder, the reranker and the chat model share: a client, and its errors."""

    is_outside = True

    def __init__(self, model: str, key: str, url: str | None = None) -> None:
        url = (url or _URL).rstrip("/")
        self.name = f"cohere:{model}"
        self._model = model
        self._key = key
        self._http = Network().httpx_client(_TIMEOUT)
        # The SDK tries embed and rerank again after a failure that may pass, but never a stream.
        self._client = cohere.AsyncClientV2(
            key,
            base_url=url,
            client_name="footnote",
            timeout=_TIMEOUT,
            max_retries=1,
            httpx_client=self._http,
        )

    async def locate(self) -> None:
        """It is outside, wherever it is reached."""

    async def warm_up(self) -> None:
        """Its models are always loaded."""

    async def close(self) -> None:
        await self._http.aclose()

    def _explanation(self, reply: object, sent: object) -> str:
        return explanation(reply, sent=sent, secrets=[self._key])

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
            raise ModelError(f"{name} answered {status}.{_ADVICE.get(status, '')}{said}") from None
        except httpx.HTTPError as error:
            raise ModelError(f"{name} could not be reached ({type(error).__name__}).") from None
        except (AttributeError, LookupError, ParsingError, TypeError, ValueError):
            raise garbled from None
