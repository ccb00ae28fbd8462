"""Tell whether a webhook really comes from its source's service."""

import hashlib
import hmac

from ingest.sources.protocols import ChecksWebhooks, OfferedSecret, Webhook
from ingest.sources.settings import SourceSettings

# GitHub, Confluence Data Center and Bitbucket, Notion, Gitea, and anything else.
_SIGNATURES = (
    "x-hub-signature-256",
    "x-hub-signature",
    "x-notion-signature",
    "x-gitea-signature",
    "x-footnote-signature",
)


def check(settings: SourceSettings, webhook: Webhook) -> bool | OfferedSecret:
    """Check it in the kind's own way if that has one, and otherwise by the usual signatures."""
    if isinstance(settings, ChecksWebhooks):
        return settings.check_webhook(webhook)
    return is_signed(webhook)


def is_signed(webhook: Webhook) -> bool:
    """True if a header holds the body's HMAC-SHA256 or, as GitLab's does, the secret itself."""
    if not webhook.secret:
        return False
    secret, headers = webhook.secret.encode(), webhook.headers
    expected = hmac.new(secret, webhook.body, hashlib.sha256).hexdigest().encode()
    given = (headers.get(name, "").lower().removeprefix("sha256=").encode() for name in _SIGNATURES)
    if any(hmac.compare_digest(each, expected) for each in given):
        return True
    return hmac.compare_digest(headers.get("x-gitlab-token", "").encode(), secret)
