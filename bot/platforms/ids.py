"""What Slack's and Teams' ids look like, for the settings and commands that take one."""

import re

from knowledge import access

SLACK, TEAMS = PLATFORMS = "slack", "teams"
SLACK_GROUPS = "slack/"
"""What the name of one of Slack's user groups starts with, after "group:"."""

MENTION = re.compile(r"(?<!\w)@(?:[UW][A-Z0-9]{2,}\b|29:\S+)")
"""How the adapters write the mention of a person, where they keep it."""

_USER = re.compile(r"[UW][A-Z0-9]+")  # People in Teams are named by their address.
_CHANNELS = {SLACK: re.compile(r"[CG][A-Z0-9]+"), TEAMS: re.compile(r"(19|a):\S+")}


def platform_of(channel: str) -> str | None:
    """The platform whose channels have ids like this one. None if it is no channel's id."""
    return next((name for name, form in _CHANNELS.items() if form.fullmatch(channel)), None)


def channel_id(text: str) -> str:
    """Check a channel in the settings. A name will not do, since it can pass to another channel."""
    if not platform_of(text):
        raise ValueError(f'"{text}" is not a channel id. Slack shows it under the channel\'s About')
    return text


def someone(text: str) -> str:
    """Check how a person or a group is written. A user id stays as it is."""
    if _USER.fullmatch(text):
        return text
    if not text.startswith("group:") and not access.is_address(text):
        raise ValueError(f'"{text}" is not an e-mail address, a Slack user id or "group:NAME"')
    return access.person_or_group(text)
