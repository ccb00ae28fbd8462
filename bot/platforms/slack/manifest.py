"""The Slack app's manifest. deploy/slack-manifest.yaml holds the same, for reading."""

import json
from typing import Any
from urllib.parse import quote

REQUIRED_SCOPES = {
    "app_mentions:read": "hear mentions",
    "chat:write": "reply",
    "im:history": "hear direct messages",
    "im:write": "answer privately where a channel has guests",
    "commands": "offer /footnote",
    "users:read": "tell members from guests and outsiders",
    "users:read.email": "match people to readers and groups",
    "channels:read": "see whether a public channel has guests",
    "groups:read": "see whether a private channel has guests",
    "mpim:read": "see whether a group message has guests",
}
OPTIONAL_SCOPES = {
    "channels:history": "read threads and hear follow-ups in public channels",
    "groups:history": "read threads and hear follow-ups in private channels",
    "mpim:history": "read threads and hear follow-ups in group messages",
    "usergroups:read": "let Slack's user groups be readers and admins",
    "users.profile:read": "answer for the country, office or team in the asker's profile",
    "files:read": "read a screenshot or a log that comes with a question",
    "reactions:write": "show that it is working on a direct message",
    "assistant:write": "suggest questions in the assistant pane",
}
CHANNEL_EVENTS = ("member_joined_channel", "member_left_channel", "channel_shared")
_HISTORY_EVENTS = ["message.channels", "message.groups", "message.mpim"]


def manifest(*, channel_history: bool = True, assistant: bool = True) -> dict[str, Any]:
    """The description from which Slack creates the app."""
    optional = [
        each for each in OPTIONAL_SCOPES if channel_history or not each.endswith(":history")
    ]
    if not assistant:
        optional.remove("assistant:write")
    agent = {"agent_description": "Ask about anything in the company's wiki."}
    events = [
        "app_mention",
        "app_home_opened",
        "message.im",
        "user_change",
        "subteam_members_changed",
        *CHANNEL_EVENTS,
    ]
    return {
        "display_information": {
            "name": "Footnote",
            "description": "Answers questions from the company's wiki, with citations.",
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            **({"agent_view": agent} if assistant else {}),
            "shortcuts": [
                {
                    "name": "Save as an answer",
                    "type": "message",
                    "callback_id": "save_answer",
                    "description": "Keep this for the next person who asks",
                }
            ],
            "bot_user": {"display_name": "Footnote", "always_online": True},
            "slash_commands": [
                {
                    "command": "/footnote",
                    "description": "Ask the wiki privately",
                    "usage_hint": "ask QUESTION | help",
                    "should_escape": True,
                }
            ],
        },
        "oauth_config": {"scopes": {"bot": [*REQUIRED_SCOPES, *optional]}},
        "settings": {
            "event_subscriptions": {"bot_events": events + _HISTORY_EVENTS * channel_history},
            "interactivity": {"is_enabled": True},
            "socket_mode_enabled": True,
        },
    }


def creation_link(*, channel_history: bool = True, assistant: bool = True) -> str:
    compact = json.dumps(
        manifest(channel_history=channel_history, assistant=assistant), separators=(",", ":")
    )
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"
