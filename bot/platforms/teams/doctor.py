"""Check the Teams registration."""

from bot.admin.doctor.findings import Verdict
from bot.app import App
from bot.platforms.teams.registration import Registration


async def check(app: App) -> list[Verdict]:
    if not (me := Registration.of(app.environment)):
        return []
    from bot.platforms.teams.api import connect

    async with connect(me, app.catalog):
        outcomes: list[Verdict] = [("ok", f"signed in to the tenant {me.tenant}")]
    if app.settings.http.private_port is None:
        advice = "Set `http.private_port`, or forward only /api/messages."
        outcomes.append(("warning", f"The pages share the port that Teams must reach. {advice}"))
    return outcomes
