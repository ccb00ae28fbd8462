"""Ask questions from the terminal."""

import json
import signal
import sys
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.runner import ConfigOption, JsonOption, printable, run, sync_with_progress, warn
from knowledge.errors import QuestionError, UsageError

if TYPE_CHECKING:
    from bot.answer.types import Answer
    from bot.app import App
    from knowledge.document import Hit

_REMARKS = ("wrong", "person", "remember", "command", "chatter")

DocsOption = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Ask this folder or zip file, in an index of its own."),
]
AsOption = Annotated[
    str | None, typer.Option("--as", metavar="EMAIL", help="Read with this person's rights.")
]
DeepOption = Annotated[bool, typer.Option("--deep", help="Take several steps, for hard questions.")]


def ask(
    question: Annotated[str | None, typer.Argument(metavar="QUESTION")] = None,
    batch: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(metavar="FILE", help="Answer each line of JSON in this file, or in -."),
    ] = None,
    docs: DocsOption = None,
    email: AsOption = None,
    deep: DeepOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Answer a question, with citations."""
    from bot.answer.request import Request

    if (question is None) == (batch is None):
        raise UsageError("Give either a question or --batch FILE.")
    request = (
        None if question is None else Request.of({"question": question, "as": email, "deep": deep})
    )

    async def work(app: "App") -> bool:
        from bot.answer.parts import Watcher

        if not await _prepare(app, sync_first=docs is not None):
            return False
        if not request:
            return await _answer_batch(app, batch or (), {"as": email, "deep": deep})
        answer = await app.answer(request, Watcher(step=lambda step: warn(printable(f"{step}…"))))
        if as_json:
            print(json.dumps(answer.to_json(), indent=2))
        if answer.status == "error":
            warn(answer.text)
        elif not as_json:
            print(_for_terminal(answer))
        return answer.status != "error"

    run(work, config, docs, is_long_lived=batch is not None)


def chat(docs: DocsOption = None, email: AsOption = None, config: ConfigOption = None) -> None:
    """Hold a conversation in the terminal."""

    async def work(app: "App") -> bool:
        from bot.answer.request import Request
        from bot.store import exchanges

        if not await _prepare(app, sync_first=docs is not None):
            return False
        if sys.stdin.isatty():
            warn("Ask a question. /new forgets the conversation, and /quit or Ctrl-D ends it.")
        history: list[dict[str, str]] = []
        shown: frozenset[str] = frozenset()  # The passages of the replies to the last question.
        while (text := _read_question()) not in (None, "/quit"):
            if text == "/new":
                history.clear()
            elif text:
                try:
                    request = Request.of({"question": text, "history": history, "as": email})
                    question = await request.as_a_question(app.people)
                    answer = await app.ask(replace(question, rejected=shown))
                except QuestionError as error:
                    warn(str(error))
                    continue
                if not sys.stdin.isatty():  # Nobody has seen the question typed.
                    warn(printable(f"> {text}"))
                print(f"{_for_terminal(answer)}\n", flush=True)
                quoted = frozenset(each.hit.passage.id for each in answer.quoted)
                shown = shown | quoted if answer.intent in _REMARKS else quoted
                if answer.intent in _REMARKS:
                    continue
                history.append({"role": "user", "text": text})
                used = {hit.passage.source for hit in answer.rests_on}
                if answer.citations and used <= set(app.answerer.context_sources):
                    history.append({"role": "assistant", "text": answer.text})
                elif answer.status == "declined":
                    history.append({"role": "assistant", "text": exchanges.NO_ANSWER})
        return True

    run(work, config, docs, is_long_lived=True)


def mcp(docs: DocsOption = None, email: AsOption = None, config: ConfigOption = None) -> None:
    """Offer `search` and `ask` to an agent, over MCP on standard input and output."""
    if not find_spec("mcp"):
        raise UsageError("For MCP, install Footnote with its `mcp` extra.")
    if email is not None and "@" not in email:
        raise UsageError(f'"{email}" is not an e-mail address.')

    async def work(app: "App") -> bool:
        from bot.cli.mcp_server import server

        if is_ready := await _prepare(app, sync_first=docs is not None):
            await server(
                app.sources, app.people, app.answerer, app.answers, email
            ).run_stdio_async()
        return is_ready

    run(work, config, docs, is_long_lived=True)


def _read_question() -> str | None:
    """This blocks the event loop on purpose: nothing else is on it while a person types."""
    asyncio_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input("> " if sys.stdin.isatty() else "").strip()
    except (EOFError, KeyboardInterrupt):
        return None
    finally:
        signal.signal(signal.SIGINT, asyncio_handler)


async def _prepare(app: "App", *, sync_first: bool) -> bool:
    from bot.admin.reports.status import settings_notices

    names = app.sources.choose() if sync_first else ()
    if any(e.error for e in (await sync_with_progress(app, names, "confirm_removals")).values()):
        return False
    for notice in await settings_notices(app.base, app.people, app.environment):
        warn(notice)
    await app.warm_up()
    return True


async def _answer_batch(app: "App", lines: Iterable[bytes], defaults: dict[str, object]) -> bool:
    """A bad line gets an answer too, so that answers and questions stay in step."""
    from bot.answer.request import Request
    from bot.answer.types import Answer

    all_well = True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            answer = await app.answer(Request.from_json(line, defaults))
        except QuestionError as error:
            answer = Answer(text=f"Line {number}: {error}")
        print(json.dumps(answer.to_json()), flush=True)
        all_well &= answer.status != "error"
    return all_well


def _for_terminal(answer: "Answer") -> str:
    from bot.answer import wording

    def source(mark: str, hit: "Hit") -> str:
        about = " · ".join(filter(None, (wording.place(hit), wording.age(hit))))
        return f"{mark} {about}\n    {hit.url}".rstrip()

    parts = [
        answer.text,
        "\n".join(source(marks, hit) for marks, hit in wording.sources(answer)),
        "\n".join(
            [wording.about_the_closest(answer), *(source("  -", hit) for hit in answer.closest)]
        )
        if answer.closest
        else "",
        wording.fallbacks(answer.degraded),
    ]
    return printable("\n\n".join(filter(None, parts)))
