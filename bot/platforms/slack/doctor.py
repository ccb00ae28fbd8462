"""Check the Slack tokens and their scopes."""

from bot.admin.doctor.findings import Verdict
from bot.environment import Environment
from bot.platforms.slack import listeners
from bot.platforms.slack.manifest import OPTIONAL_SCOPES, REQUIRED_SCOPES

_ADVICE = "Add them under OAuth & Permissions, and reinstall the app."


async def check(environment: Environment) -> Verdict:
    """Try Slack's tokens, and look for missing scopes."""
    if not (transport := listeners.transport(environment)):
        return "warning", "Not set up. `footnote init` prints the link that creates the app."
    async with listeners.connect(environment) as (_, me):
        connected = f"{me.team or me.team_id}, over {transport}"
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
