"""Logs go to standard error. They hold no question, page text or local variable."""

import logging
import sys

import structlog
from structlog.typing import EventDict


def configure(*, for_server: bool) -> None:
    stamps = [structlog.processors.TimeStamper(fmt="iso")] if for_server else []
    structlog.configure(
        processors=[
            _drop_retries,
            structlog.processors.add_log_level,
            *stamps,
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(),
                pad_event_to=0,
                pad_level=False,
                exception_formatter=structlog.dev.plain_traceback,
            ),
        ],
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
    logging.basicConfig(level=logging.WARNING, format="[%(levelname)s] %(name)s: %(message)s")


def _drop_retries(_logger: object, _level: str, event: EventDict) -> EventDict:
    """Stamina logs each retry with the failed reply, which may quote what was sent."""
    if event["event"] == "stamina.retry_scheduled":
        raise structlog.DropEvent
    return event
