"""The app package that a Teams admin uploads."""

import io
import json
import math
import zipfile
from typing import Any

from PIL import Image, ImageDraw

_COLOUR = "#2457a6"
_SCHEMA = "https://developer.microsoft.com/json-schemas/teams/v1.29/MicrosoftTeams.schema.json"
_SCOPES = ["personal", "team", "groupChat"]
_SAVE_AS_AN_ANSWER = {
    "id": "saveAnswer",
    "type": "action",
    "title": "Save as an answer",
    "description": "Keep this for the next person who asks",
    "context": ["message"],
    "fetchTask": True,
}
HISTORY_PERMISSIONS = ("ChannelMessage.Read.Group", "ChatMessage.Read.Chat")
PERMISSIONS = ("TeamSettings.Read.Group",)


def manifest(app_id: str, website: str, *, channel_history: bool = True) -> dict[str, Any]:
    names = [*PERMISSIONS, *(HISTORY_PERMISSIONS if channel_history else ())]
    commands = [{"title": "help", "description": "How to ask, and what is stored"}]
    return {
        "$schema": _SCHEMA,
        "manifestVersion": "1.29",
        "version": "1.1.0",
        "id": app_id,
        "developer": {
            "name": "Footnote",
            **dict.fromkeys(("websiteUrl", "privacyUrl", "termsOfUseUrl"), website),
        },
        "name": {"short": "Footnote", "full": "Footnote"},
        "description": {
            "short": "Answers questions from the company's wiki, with citations.",
            "full": "Mention Footnote or write to it. It answers from the pages that its readers "
            "may see, links to its sources, and says so when the wiki has no answer.",
        },
        "icons": {"color": "color.png", "outline": "outline.png"},
        "accentColor": _COLOUR,
        "bots": [
            {
                "botId": app_id,
                "scopes": _SCOPES,
                "supportsFiles": True,
                "commandLists": [{"scopes": _SCOPES, "commands": commands}],
            }
        ],
        "composeExtensions": [{"botId": app_id, "commands": [_SAVE_AS_AN_ANSWER]}],
        "supportsChannelFeatures": "tier1",  # An upload needs it, although the schema does not.
        "webApplicationInfo": {"id": app_id, "resource": f"api://botid-{app_id}"},
        "authorization": {
            "permissions": {
                "resourceSpecific": [{"name": name, "type": "Application"} for name in names]
            }
        },
    }


def build(app_id: str, website: str, *, channel_history: bool = True) -> bytes:
    written = manifest(app_id, website, channel_history=channel_history)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as package:
        package.writestr("manifest.json", json.dumps(written, indent=2))
        package.writestr("color.png", _asterisk(192, 0.26, _COLOUR))
        package.writestr("outline.png", _asterisk(32, 0.44, "#ffffff00"))
    return data.getvalue()


def _asterisk(pixels: int, reach: float, background: str) -> bytes:
    size = pixels * 4  # Drawn large and then shrunk, for smooth edges.
    image = Image.new("RGBA", (size, size), background)
    for angle in map(math.radians, (30, 90, 150)):
        x, y = math.cos(angle) * reach, math.sin(angle) * reach
        ends = [size * each for each in (0.5 - x, 0.5 - y, 0.5 + x, 0.5 + y)]
        ImageDraw.Draw(image).line(ends, "white", round(size * reach / 3))
    image.resize((pixels, pixels)).save(data := io.BytesIO(), "PNG")
    return data.getvalue()
