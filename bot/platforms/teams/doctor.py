"""Check the Teams registration."""

from bot.admin.doctor.findings import Verdict
from bot.environment import Environment
from bot.platforms.teams.registration import Registration
from bot.settings import HttpSettings
from bot.store import Store


async def check(environment: Environment, store: Store, http: HttpSettings) -> list[Verdict]:
    """Try the bot's registration, and check the settings that Teams needs."""
    if not (me := Registration.of(environment)):
        return []
    from bot.platforms.teams.api import connect

    async with connect(me, store) as api:
        await api.tokens.fetch_keys()
        outcomes: list[Verdict] = [("ok", f"signed in to the tenant {me.tenant}")]
    if http.private_port is None:
        advice = "Set `http.private_port`, or forward only /api/messages."
        outcomes.append(("warning", f"The pages share the port that Teams must reach. {advice}"))
    return outcomes
