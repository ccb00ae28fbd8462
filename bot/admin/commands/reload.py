"""The `reload` command."""

from bot import access_settings
from bot.admin.commands.context import CommandContext
from bot.admin.reports import status
from bot.answer.wording import literal
from bot.store import reloads, replicas
from knowledge.errors import SettingsError, StoreError

_PATIENCE = 60
_REFUSED = "Nothing has changed, because the reload was refused."


async def command(context: CommandContext) -> str:
    catalog = context.base.catalog
    if not await catalog.read(replicas.is_any_running, context.settings.data_dir):
        return "No bot is running, so the settings file applies as it is."
    if not (outcome := await reloads.request(catalog, context.actor, _PATIENCE)):
        raise StoreError(f"The bot has not reloaded within {_PATIENCE} s. See its log.")
    if outcome.refusal and context.platform:
        return f"{_REFUSED} {literal(outcome.refusal, 2000)}"
    if outcome.refusal:
        raise SettingsError(f"{_REFUSED} {outcome.refusal}")
    lines = [f"- {literal(each, 500)}" for each in outcome.changes]
    text = (
        "\n".join(["Reloaded, with these changes:", *lines])
        if lines
        else "Reloaded, with no changes."
    )
    if waiting := ", ".join(f"`{key}`" for key in outcome.left_for_a_restart):
        text += f"\n\nThe changes to {waiting} apply only after a restart."
    in_force = await catalog.read(access_settings.recorded)
    sources = in_force.settings.sources if in_force else context.settings.sources
    warnings = await status.idle_restrictions(catalog, sources)
    return "\n\n".join([text, *warnings])
