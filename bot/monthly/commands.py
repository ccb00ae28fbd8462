"""`stats month`, beside the `stats` of the last days."""

from bot.admin.commands import report as by_days
from bot.admin.commands.context import CommandContext
from bot.monthly import report
from bot.monthly.report import Report


def is_asked_for(context: CommandContext) -> bool:
    return context.verb == "month" or "-" in context.argument[1:]


async def read(context: CommandContext) -> Report:
    month, settings = context.argument.lower().removeprefix("month").strip(), context.settings
    sources, minutes = context.sources.with_verified, settings.prices.minutes_saved
    return await context.store.read(report.read, settings, sources, month, minutes)


async def stats(context: CommandContext) -> str:
    return (
        report.described(await read(context))
        if is_asked_for(context)
        else await by_days.stats(context)
    )
