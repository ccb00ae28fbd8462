"""Get an app's tokens from Microsoft Entra. It never looks for a managed identity."""

import asyncio
import re
from typing import Any

from ingest.sources.protocols import SourceContext
from ingest.sources.sharepoint.settings import SharePointOptions
from knowledge.errors import SourceError
from knowledge.explanation import explanation
from knowledge.network import Network, why_unreachable

_PEM = "-----BEGIN [A-Z ]*{0}-----.+?-----END [A-Z ]*{0}-----"


class SignIn:
    """Microsoft's library keeps and renews the tokens. It blocks, so it runs in a thread."""

    def __init__(self, settings: SharePointOptions, context: SourceContext) -> None:
        self._settings = settings
        self._network = Network(context.environment, settings.ca_file)
        self._secret = None if settings.certificate_file else context.secret(settings.secret_env)
        self._app: Any = None
        self._lock = asyncio.Lock()

    async def headers(self, resource: str) -> dict[str, str]:
        """`resource` is the scheme and the host of Graph, or of a site."""
        async with self._lock:
            reply = await asyncio.to_thread(self._acquire, resource)
        if "access_token" not in reply:
            said = explanation(reply, secrets=[self._secret])
            raise SourceError(
                f"Microsoft refused the app. Check `client_id` and its credentials.{said}"
            )
        return {"Authorization": f"Bearer {reply['access_token']}"}

    def _acquire(self, resource: str) -> Any:
        try:
            self._app = self._app or self._make_app()
            return self._app.acquire_token_for_client([f"{resource}/.default"])
        except ImportError:
            raise SourceError("SharePoint needs an extra: pip install '.[sharepoint]'") from None
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise SourceError(
                f"Signing in to Microsoft failed ({why_unreachable(error)}). Check `tenant`, the "
                "certificate and the network."
            ) from None

    def _make_app(self) -> Any:
        import msal

        settings = self._settings
        return msal.ConfidentialClientApplication(
            settings.client_id,
            self._secret or self._certificate(),
            authority=f"{settings.login_url.rstrip('/')}/{settings.tenant}",
            instance_discovery=False,  # Without these two, it may call hosts of its own choosing.
            azure_region=False,
            # With an httpx client, msal garbles a certificate's assertion.
            http_client=self._network.requests_session(settings.timeout),
        )

    def _certificate(self) -> dict[str, str]:
        file = self._settings.certificate_file
        try:
            text = file.read_text(errors="replace") if file else ""
        except OSError as error:
            raise SourceError(
                f"`certificate_file` {file} cannot be read ({error.strerror})."
            ) from None
        key, public = (
            re.search(_PEM.format(each), text, re.S) for each in ("PRIVATE KEY", "CERTIFICATE")
        )
        if not (key and public):
            raise SourceError(f"{file} must hold both the private key and the certificate, as PEM.")
        return {"private_key": key[0], "public_certificate": public[0]}
