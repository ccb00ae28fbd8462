"""Check that a request comes from Microsoft's Bot Connector.

The SDK can do that too, but it fetches the keys with a client of its own, which blocks.
"""

import asyncio
import math
import time

import httpx
import jwt
from microsoft_teams.api.auth.cloud_environment import PUBLIC

from bot.platforms.teams.registration import Registration
from knowledge.errors import ChatError
from knowledge.network import why_unreachable

_CLOCK_SKEW = 300  # As Microsoft asks.
_KEYS_LAST = 3600
_BETWEEN_FETCHES = 30  # Anyone can send a token that names an unknown key.


class Tokens:
    """Keeps Microsoft's signing keys, and checks tokens against them."""

    def __init__(self, me: Registration, http: httpx.AsyncClient) -> None:
        self._me = me
        self._http = http
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = -math.inf
        self._fetching = asyncio.Lock()

    async def is_valid(self, token: str, service_url: str) -> bool:
        """True if it is for this bot, and for the Connector that the activity names."""
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            if not key:
                return False
            claims = jwt.decode(
                token,
                key.key,
                ["RS256"],
                {"require": ["exp", "serviceurl"]},
                audience=self._me.app_id,
                issuer=PUBLIC.token_issuer,
                leeway=_CLOCK_SKEW,
            )
        except jwt.PyJWTError:
            return False
        return str(claims["serviceurl"]).rstrip("/") == service_url.rstrip("/")

    async def keep_keys(self) -> None:
        """Fetch them if the next request would need to."""
        await self._key(next(iter(self._keys), None))

    async def fetch_keys(self) -> None:
        try:
            reply = (await self._http.get(self._me.keys_url)).raise_for_status()
            keys = await asyncio.to_thread(jwt.PyJWKSet.from_json, reply.text)
        except (AttributeError, httpx.HTTPError, jwt.PyJWTError, ValueError) as error:
            why = why_unreachable(error)
            raise ChatError(f"Microsoft's signing keys could not be fetched ({why}).") from None
        self._keys, self._fetched_at = {each.key_id: each for each in keys.keys}, time.monotonic()

    async def _key(self, name: str | None) -> jwt.PyJWK | None:
        def is_due() -> bool:
            lasts = _KEYS_LAST if name in self._keys else _BETWEEN_FETCHES
            return time.monotonic() - self._fetched_at > lasts

        if is_due():
            async with self._fetching:
                if is_due():
                    await self.fetch_keys()
        return self._keys.get(name)
