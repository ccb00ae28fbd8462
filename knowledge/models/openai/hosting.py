"""Tell whether an OpenAI-compatible server keeps what it is sent inside the company.

A private address does not settle that: Ollama and gateways pass some models' prompts on.
"""

import ipaddress
import re
from typing import Any
from urllib.parse import urlsplit

import httpx

_PUBLIC_SERVICES = re.compile(
    r"(^|\.)(openai\.com|googleapis\.com|anthropic\.com|mistral\.ai|cohere\.(ai|com)|x\.ai"
    r"|openrouter\.ai|groq\.com|together\.(ai|xyz)|deepseek\.com|ollama\.com)$"
)
_CLOSED_MODELS = re.compile(
    r"(^|/)(gpt-[3-9]|o[1-9](-|$)|chatgpt-|text-embedding-(3|ada|00)|claude-|gemini-|grok-)"
)
_VENDORS = {"openai", "openai-internal", "system", "anthropic", "google"}
"""As `owned_by`. OpenAI lists its own models under the first three, and LiteLLM every model."""
_TIMEOUT = 3


def is_private(host: str) -> bool:
    """True for an address or a name that only the company's own network can reach."""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".internal", ".local", ".localhost", ".svc"))


def is_within_reach(url: str) -> bool:
    """True if the company's own server there is called directly, whatever NO_PROXY says.

    A proxy could read its prompts, and is often run by another company.
    """
    address = urlsplit(url)
    return is_private(address.hostname or "") or address.scheme == "http"


def is_public_service(host: str) -> bool:
    """True for the well-known services that anyone can buy a key for."""
    return bool(_PUBLIC_SERVICES.search(host))


def is_closed_model(model: str) -> bool:
    """True if its weights are not published, so that only a gateway can offer it."""
    return bool(_CLOSED_MODELS.search(model.lower()))


def is_ollama_cloud_model(model: str) -> bool:
    return model.lower().endswith(("-cloud", ":cloud"))


async def ollama_passes_on(http: httpx.AsyncClient, model: str) -> bool:
    """True if the server is Ollama, and lists the model with another host. Any name can be so."""
    names = (model.lower(), f"{model.lower()}:latest")
    listed = await _listed(http, str(http.base_url.join("../api/tags")), "models")
    return any(each.get("remote_host") for each in listed if str(each.get("name")).lower() in names)


async def is_gateway(http: httpx.AsyncClient, model: str) -> bool:
    """True if the server lists the model as a vendor's."""
    listed = await _listed(http, "models", "data")
    return any(str(each.get("owned_by")) in _VENDORS for each in listed if each.get("id") == model)


async def _listed(http: httpx.AsyncClient, route: str, key: str) -> list[dict[str, Any]]:
    """Empty if the server has no such list. Raise HTTPError if it cannot say just now."""
    reply = await http.get(route, timeout=_TIMEOUT)
    if reply.status_code in (429, 502, 503, 504):
        reply.raise_for_status()
    try:
        return [dict(each) for each in reply.json()[key]]
    except (LookupError, TypeError, ValueError):
        return []
