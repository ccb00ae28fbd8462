"""Logs go to standard error. They hold no question, page text or local variable."""

import logging
import sys
import warnings

import structlog
from structlog.typing import EventDict, Processor


def configure(*, for_server: bool, as_json: bool = False) -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        *([structlog.processors.TimeStamper(fmt="iso")] if for_server else []),
    ]
    rendering: list[Processor] = [
        structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(),
            pad_event_to=0,
            pad_level=False,
            exception_formatter=structlog.dev.plain_traceback,
        )
    ]
    if as_json:
        rendering = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[_drop_retries, *shared, *rendering],
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(
            foreign_pre_chain=[*shared, structlog.stdlib.add_logger_name],
            processors=[formatter.remove_processors_meta, *rendering],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    # Its successor is only for apps that are declared as agents, which guests cannot use.
    warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")


def _drop_retries(_logger: object, _level: str, event: EventDict) -> EventDict:
    """Stamina logs each retry with the failed reply, which may quote what was sent."""
    if event["event"] == "stamina.retry_scheduled":
        raise structlog.DropEvent
    return event
