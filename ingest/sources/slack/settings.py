"""A Slack source's settings."""

import re
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from ingest.sources.http import RemoteSettings, WebAddress
from ingest.sources.settings import CompanySettings
from knowledge.settings import Duration

WORKSPACE = "workspace"
"""The group of its full members. On Enterprise Grid, they are fewer than `everyone`."""


def _channel_id(text: str) -> str:
    if not re.fullmatch(r"[CG][A-Z0-9]+", text):
        raise ValueError(f'"{text}" is not a channel id. Slack shows it under the channel\'s About')
    return text


class SlackOptions(CompanySettings, RemoteSettings):
    """All that can be set for Slack. `source.py` adds the way to open it."""

    is_chat: ClassVar[bool] = True
    if_nothing_is_company_wide: ClassVar[str] = (
        "That is right for private channels. On Enterprise Grid, a public one is only for its own "
        f'workspace. If that is the whole company, set company_groups = ["{WORKSPACE}"]'
    )

    url: WebAddress = "https://slack.com/api"
    token_env: str = "SLACK_BOT_TOKEN"
    channels: tuple[Annotated[str, AfterValidator(_channel_id)], ...] = Field(min_length=1)
    shared_channels: bool = False
    max_age: Duration = 365 * 86400
    reread_every: Duration = 7 * 86400
    calls_per_minute: int = Field(20, ge=1)


def thread_id(channel: str, ts: str) -> str:
    """A thread's id and its path."""
    return f"{channel}/{ts}"
