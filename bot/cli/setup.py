"""Write the settings, and check them."""

import json
import re
import uuid
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.runner import ConfigOption, admin_services, run
from bot.platforms.slack.manifest import creation_link
from knowledge.errors import UsageError

if TYPE_CHECKING:
    from bot.admin.doctor.findings import Examination
    from bot.app import App

_NEXT_STEPS = """\
{written}

1. Put your pages in {docs}, or change `path` in that file.
2. Create the Slack app from this link, and install it in your workspace:

{link}

3. Put its two tokens in {env}:
     SLACK_BOT_TOKEN=xoxb-…   from OAuth & Permissions
     SLACK_APP_TOKEN=xapp-…   from Basic Information, App-Level Tokens, with connections:write
4. Run `footnote doctor`, then `footnote serve`."""
_NO_TEAMS_BOT_YET = """\
Wrote {file}, with zeros for the app id, so it cannot be uploaded yet.
Register a bot in Azure (docs/teams.md), put TEAMS_APP_ID, TEAMS_APP_SECRET and TEAMS_TENANT_ID in
{env}, and run this again."""
_TEAMS_STEPS = """\
Wrote {file}.

1. Upload it in the Teams admin center, under Teams apps, Manage apps.
2. In Azure, set the bot's messaging endpoint to https://YOUR-HOST/api/messages
3. Run `footnote doctor`, then `footnote serve`."""


def init(
    docs: Annotated[Path, typer.Option(metavar="FOLDER", help="The pages.")] = Path("handbook"),
    source: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="Add a source's table instead, such as drive."),
    ] = None,
    channel_history: Annotated[
        bool, typer.Option(help="Let the Slack app read the threads of channels that it is in.")
    ] = True,
    assistant: Annotated[
        bool, typer.Option(help="Put the Slack app in the assistant pane. Guests may lose it then.")
    ] = True,
    teams: Annotated[bool, typer.Option("--teams", help="Build the Teams app instead.")] = False,
    app_id: Annotated[
        str | None, typer.Option(metavar="GUID", help="The Teams bot's. Default: TEAMS_APP_ID.")
    ] = None,
    website: Annotated[
        str, typer.Option(metavar="URL", help="Your page about the bot, which Teams links to.")
    ] = "https://example.com",
    config: ConfigOption = None,
) -> None:
    """Write a settings file, and prepare the Slack or Teams app."""
    from bot.cli import new_source
    from bot.settings import locate

    file = locate(config)
    path = docs if file.parent == Path.cwd() else docs.absolute()
    template = (files("bot.cli") / "footnote.example.toml").read_text(encoding="utf-8")
    table = new_source.example_of(source) if source else ""
    if table and not (file.parent / path).exists():  # Then there is no folder to read.
        template = re.sub(r"(?s)\[sources\.handbook\].*?(?=# Other types)", "", template)
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(template.replace('"FOLDER"', json.dumps(str(path), ensure_ascii=False)))
        written = f"Wrote {file}."
    except FileExistsError:
        written = f"{file} exists already, and was left as it is."
    except OSError as error:
        raise UsageError(f"{file} cannot be written ({error.strerror}).") from error
    if table:
        print(new_source.add(file, table))
        return
    if teams:
        print(written, _teams_package(file.parent, app_id, website, channel_history), sep="\n\n")
        return
    link = creation_link(channel_history=channel_history, assistant=assistant)
    print(_NEXT_STEPS.format(written=written, docs=docs, link=link, env=file.parent / ".env"))


def _teams_package(folder: Path, app_id: str | None, website: str, channel_history: bool) -> str:
    from bot.environment import Environment
    from bot.platforms.teams import package

    given = app_id or Environment.load(Path.cwd(), folder).get("TEAMS_APP_ID")
    try:
        guid = str(uuid.UUID(given) if given else uuid.UUID(int=0))
    except ValueError:
        raise UsageError(f'The app id "{given}" is not a GUID. See docs/teams.md.') from None
    if not website.startswith("https://"):
        raise UsageError("--website must start with https://")
    file = folder / "footnote-teams.zip"
    try:
        file.write_bytes(package.build(guid, website, channel_history=channel_history))
    except OSError as error:
        raise UsageError(f"{file} cannot be written ({error.strerror}).") from error
    if not given:
        return _NO_TEAMS_BOT_YET.format(file=file, env=folder / ".env")
    return _TEAMS_STEPS.format(file=file)


def doctor(config: ConfigOption = None) -> None:
    """Try every configured service, and say what to fix."""

    async def work(app: "App") -> bool:
        from bot.admin.doctor import examine
        from bot.platforms.slack import doctor as slack
        from bot.platforms.teams import doctor as teams

        healthy = True
        platforms: dict[str, Examination] = {
            **({"Slack's token rotation": app.slack_rotation.check} if app.slack_rotation else {}),
            "Slack": partial(slack.check, app.environment, app.store),
            "Teams": partial(teams.check, app.environment, app.store, app.settings.http),
        }
        if app.settings.sign_in:
            from bot.web.openid import Provider

            platforms["sign-in"] = partial(Provider.check, app.settings.sign_in, app.environment)
        async for finding in examine(admin_services(app), app.live, app.answerer, platforms):
            print(f"{finding.level:8}{finding.subject}: {finding.text}", flush=True)
            healthy &= finding.level != "failed"
        return healthy

    run(work, config)
