"""OpenID Connect: send a browser to the company's provider, and learn whose it is."""

import asyncio
import hashlib
import hmac
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from typing import Any, Literal

from bot.environment import Environment
from bot.settings import SignInSettings
from knowledge.errors import SettingsError, SignInError
from knowledge.network import why_unreachable

_SECRET = "FOOTNOTE_SIGN_IN_SECRET"
_TIMEOUT = 15
_GOOGLE = "https://accounts.google.com"
_OPEN_TO_ALL = frozenset(
    """
    gmail.com googlemail.com outlook.com hotmail.com live.com msn.com yahoo.com aol.com icloud.com
    me.com proton.me protonmail.com fastmail.com gmx.com gmx.de gmx.net web.de mail.com mail.ru
    yandex.ru qq.com 163.com
    """.split()  # noqa: SIM905
)


class Provider:
    """Each try to sign in has a secret, `attempt`, which only that browser holds."""

    def __init__(self, settings: SignInSettings, environment: Environment) -> None:
        if _SECRET not in environment:
            raise SettingsError(f"[sign_in] needs the client's secret. Set it as {_SECRET}.")
        self._settings, self._environment = settings, environment

    async def address_for(self, attempt: str, callback: str) -> str:
        """Where to send the browser. The provider sends it back to `callback`."""
        async with self._client() as client:
            found = await client.create_authorization_url(callback, **_secrets_of(attempt))
            return str(found["url"])

    async def email_in(self, reply: Mapping[str, str], attempt: str, callback: str) -> str:
        """The address that the provider vouches for. `reply` is the query of the callback."""
        own = _secrets_of(attempt)
        if not (
            attempt and hmac.compare_digest(reply.get("state", "").encode(), own["state"].encode())
        ):
            raise SignInError("That sign-in was not begun in this browser, or took too long.")
        if "code" not in reply:
            raise SignInError(f"The provider did not sign you in ({reply.get('error', '')[:60]}).")
        async with self._client() as client:
            proof = {"code_verifier": own["code_verifier"]} if _takes_pkce(client) else {}
            token = await client.fetch_access_token(callback, code=reply["code"], **proof)
            if not (claims := await client.parse_id_token(token, own["nonce"])):
                raise SignInError("The provider sent no ID token.")
            if claims.get("acct") == 1 or (claims["iss"] == _GOOGLE and "hd" not in claims):
                raise SignInError("That account is a guest's or a private one. Use your company's.")
            if not _verified_email(claims) and "userinfo_endpoint" in client.server_metadata:
                token["userinfo"] = claims  # Authlib checks that both tell of the same person.
                claims = await client.userinfo(token=token)
        if not (email := _verified_email(claims)):
            raise SignInError("The provider does not say that your e-mail address is verified.")
        return email

    @classmethod
    async def check(
        cls, settings: SignInSettings, environment: Environment
    ) -> tuple[Literal["ok"], str]:
        """For `doctor`. Only a real sign-in can try the client's id and secret."""
        async with cls(settings, environment)._client():
            return "ok", f"{settings.issuer} answers."

    def is_of_the_company(self, email: str, admins: Collection[str]) -> bool:
        """By its domain. `admins` are principals."""
        domains = self._settings.domains
        if domains is None:
            theirs = {each.rpartition("@")[2] for each in admins if each.startswith("user:")}
            domains = frozenset(theirs if len(theirs) == 1 else ()) - _OPEN_TO_ALL
        return email.rpartition("@")[2] in domains

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        """It is made anew each time, so that the provider's keys are always its latest."""
        import httpx2  # These take a while to load, and most bots never need them.
        from authlib.common.errors import AuthlibBaseError
        from authlib.integrations.starlette_client import OAuth

        issuer = self._settings.issuer.rstrip("/")
        try:
            options = await asyncio.to_thread(self._environment.network.authlib_options, issuer)
            client = OAuth().register(
                "company",
                client_id=self._settings.client_id,
                client_secret=self._environment[_SECRET],
                server_metadata_url=f"{issuer}/.well-known/openid-configuration",
                client_kwargs={"scope": "openid email", "timeout": _TIMEOUT, **options},
            )
            await client.load_server_metadata()  # It checks that the provider is this issuer.
            if _takes_pkce(client):
                client.client_kwargs["code_challenge_method"] = "S256"
            yield client
        except AuthlibBaseError as error:
            raise SignInError(
                f"Signing in has failed ({error.error}). If that lasts, an admin should check "
                f"[sign_in] and {_SECRET}."
            ) from error
        except (httpx2.HTTPError, LookupError, ValueError) as error:
            raise SignInError(f"{issuer} cannot be used: {why_unreachable(error)}.") from error


def _secrets_of(attempt: str) -> dict[str, str]:
    return {
        name: hashlib.sha256(f"{name} {attempt}".encode()).hexdigest()
        for name in ("state", "nonce", "code_verifier")
    }


def _takes_pkce(client: Any) -> bool:
    return "S256" in client.server_metadata.get("code_challenge_methods_supported", ())


def _verified_email(claims: Mapping[str, Any]) -> str:
    """Empty if there is none. Entra says it with `xms_edov`, and some providers with a string."""
    said = claims.get("email_verified", claims.get("xms_edov"))
    email = claims.get("email")
    is_usable = isinstance(email, str) and email.isascii() and email.count("@") == 1
    return str(email).lower() if said in (True, "true") and is_usable else ""
