"""Write the settings, and check them."""

import json
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import ConfigOption, run
from bot.slack.manifest import creation_link
from knowledge.errors import UsageError

if TYPE_CHECKING:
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


def init(
    docs: Annotated[Path, typer.Option(metavar="FOLDER", help="The pages.")] = Path("handbook"),
    channel_history: Annotated[
        bool, typer.Option(help="Let the Slack app read the threads of channels that it is in.")
    ] = True,
    config: ConfigOption = None,
) -> None:
    """Write a settings file, and print the link that creates the Slack app."""
    from bot.settings import locate

    file = locate(config)
    path = docs if file.parent == Path.cwd() else docs.absolute()
    template = (files("bot.cli") / "footnote.example.toml").read_text(encoding="utf-8")
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(template.replace('"FOLDER"', json.dumps(str(path), ensure_ascii=False)))
        written = f"Wrote {file}."
    except FileExistsError:
        written = f"{file} exists already, and was left as it is."
    except OSError as error:
        raise UsageError(f"{file} cannot be written ({error.strerror}).") from error
    link = creation_link(channel_history=channel_history)
    print(_NEXT_STEPS.format(written=written, docs=docs, link=link, env=file.parent / ".env"))


def doctor(config: ConfigOption = None) -> None:
    """Try every configured service, and say what to fix."""

    async def work(app: "App") -> bool:
        from bot.admin.doctor import examine
        from bot.slack.doctor import check

        healthy = True
        async for finding in examine(app, {"Slack": check}):
            print(f"{finding.level:8}{finding.subject}: {finding.text}", flush=True)
            healthy &= finding.level != "failed"
        return healthy

    run(work, config)
