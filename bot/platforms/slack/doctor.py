"""Check the Slack tokens and their scopes."""

from bot.admin.doctor.findings import Verdict
from bot.answer.wording import counted
from bot.environment import Environment
from bot.platforms.changes import Changes
from bot.platforms.ids import SLACK
from bot.platforms.slack import listeners
from bot.platforms.slack.api import Identity, SlackApi
from bot.platforms.slack.manifest import OPTIONAL_SCOPES, REQUIRED_SCOPES
from bot.platforms.slack.people import JOINED, PERSON_CHANGED, user_groups
from bot.store import Store, inbox
from ingest.slack import SlackRefusedError

_ADVICE = "Add them under OAuth & Permissions, and reinstall the app."
_UNHEARD = (
    "No {} event has come yet. Until one has, each question needs look-ups, and Slack allows "
    "about 100 a minute. If the app lacks these events, paste deploy/slack-manifest.yaml into it."
)
_NO_WORKSPACE = "The app is installed for the organisation, but in none of its workspaces. Add it."
_ACROSS_WORKSPACES = (
    "The bot is in {} shared with other workspaces, whose people it cannot list. Where those are "
    "many, it answers by direct message. Install the app for the whole organisation."
)


async def check(environment: Environment, store: Store | None = None) -> list[Verdict]:
    """Try Slack's tokens, look for missing scopes, and list people as a question would."""
    if not (transport := listeners.transport(environment)):
        return [("warning", "Not set up. `footnote init` prints the link that creates the app.")]
    async with listeners.connect(environment) as (api, me):
        found = [_scopes(me, f"{me.team or me.team_id}, over {transport}")]
        if found[0][0] != "failed":
            found += await _people(api, me)
    return found + (await _events(store) if store else [])


async def _events(store: Store) -> list[Verdict]:
    """Slack does not say which events an app has. Before any question, none need have come."""
    changes = Changes(store, SLACK)
    await changes.catch_up()
    unheard = sorted({JOINED, PERSON_CHANGED} - changes.heard)
    is_in_use = await store.read(inbox.has_any_from, SLACK)
    return [("warning", _UNHEARD.format(" or ".join(unheard)))] if unheard and is_in_use else []


async def _people(api: SlackApi, me: Identity) -> list[Verdict]:
    if not me.workspaces:
        return [("failed", _NO_WORKSPACE)]
    for team in me.workspaces:
        await api.call("users.list", patience=60, limit=1, team_id=team)
    if "usergroups:read" in (me.scopes or ()):
        try:
            await user_groups(api, me)
        except SlackRefusedError as error:  # As on the free plan.
            return [("warning", f"User groups have no members. {error}")]
    if not me.enterprise_id or any(me.workspaces):
        return []
    channels = api.each("users.conversations", "channels", types="public_channel,private_channel")
    shared = sum([bool(each.get("is_org_shared")) async for each in channels])
    return [("warning", _ACROSS_WORKSPACES.format(counted(shared, "channel")))] if shared else []


def _scopes(me: Identity, connected: str) -> Verdict:
    if me.scopes is None:
        return "warning", f"{connected}. Slack did not say which scopes the token has."

    def lacking(wanted: dict[str, str]) -> str:
        held = me.scopes or frozenset()
        return ", ".join(
            f"{scope} (to {why})" for scope, why in wanted.items() if scope not in held
        )

    if lacking(REQUIRED_SCOPES):
        return "failed", f"The token lacks {lacking(REQUIRED_SCOPES | OPTIONAL_SCOPES)}. {_ADVICE}"
    if missing := lacking(OPTIONAL_SCOPES):
        return "warning", f"{connected}. It works without {missing}."
    return "ok", connected
