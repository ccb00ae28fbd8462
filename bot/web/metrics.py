"""Prometheus metrics. They hold no question, no name and no page."""

import time
from contextlib import suppress

from fastapi import APIRouter, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from sqlalchemy import Connection

from bot.admin.health import Health
from bot.answer.types import Answer
from bot.answer.wording import FALLBACKS
from bot.store import Store, controls, queue
from ingest.registry import SourceRegistry
from knowledge.catalog import sources
from knowledge.errors import StoreError
from knowledge.models.chat import TokenUsage

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 75)


class Metrics:
    """The metrics for Prometheus.

    Counters are this replica's. Most gauges come from the catalog, and are the same on all.
    """

    def __init__(self, store: Store, registry: SourceRegistry, health: Health) -> None:
        self._store = store
        self._sources = registry
        self._health = health
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._steps = Histogram(
            "footnote_step_seconds",
            "Time in each step.",
            ["step"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        self._answers = self._counter(
            "answers", "By outcome.", status=["answered", "declined", "error"]
        )
        self._fallbacks = self._counter("fallbacks", "Steps that fell back.", step=list(FALLBACKS))
        self._searches = self._counter("searches", "By use of the cache.", cache=["hit", "miss"])
        self._tokens = self._counter("tokens", "Of the chat model.", direction=["input", "output"])
        self._gauges = {
            name: Gauge(
                f"footnote_{name}",
                about,
                [each for each in ("source", "service") if name.startswith(each)],
                registry=self._registry,
            )
            for name, about in {
                "catalog_up": "1 if the catalog can be read and written.",
                "slack_up": "0 while Slack refuses the token, or this replica's socket is down.",
                "service_up": "0 while this replica cannot use that service.",
                "stopped": "1 after `stop`.",
                "queue_depth": "Messages that wait or are being answered.",
                "queue_age_seconds": "The age of the oldest of them.",
                "source_age_seconds": "Since a sync last ran to its end.",
                "source_withheld": "1 while its permissions are too old to trust.",
            }.items()
        }

    def count_answer(self, answer: Answer) -> None:
        self._answers.labels(answer.status).inc()
        self._searches.labels("hit" if answer.cached else "miss").inc()
        for step, milliseconds in answer.timings_ms.items():
            self._steps.labels(step).observe(milliseconds / 1000)
        for step in answer.degraded:
            self._fallbacks.labels(step).inc()

    def count_tokens(self, usage: TokenUsage) -> None:
        self._tokens.labels("input").inc(usage.input_tokens)
        self._tokens.labels("output").inc(usage.output_tokens)

    def routes(self) -> APIRouter:
        routes = APIRouter()

        @routes.get("/metrics")
        async def metrics() -> Response:
            is_up = False
            with suppress(StoreError):
                await self._store.read(self._read_gauges)
                is_up = await self._health.is_catalog_up()
            self._gauges["catalog_up"].set(is_up)
            self._gauges["slack_up"].set("slack" not in self._health.problems)
            for name in self._health.services:
                self._gauges["service_up"].labels(name).set(name not in self._health.problems)
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

        return routes

    def _read_gauges(self, db: Connection) -> None:
        gauges, (depth, age) = self._gauges, queue.depth(db)
        gauges["stopped"].set(controls.is_stopped(db))
        gauges["queue_depth"].set(depth)
        gauges["queue_age_seconds"].set(age)
        for name in ("source_age_seconds", "source_withheld"):
            gauges[name].clear()  # A reload may have removed a source.
        for name, (synced_at, is_withheld) in sources.freshness(db).items():
            if name in self._sources:
                age = time.time() - synced_at if synced_at else float("inf")
                gauges["source_age_seconds"].labels(name).set(age)
                gauges["source_withheld"].labels(name).set(is_withheld)

    def _counter(self, name: str, about: str, **labels: list[str]) -> Counter:
        """Each series starts at zero, so that its first rise shows in a rate."""
        [(label, values)] = labels.items()
        counter = Counter(f"footnote_{name}", about, [label], registry=self._registry)
        for value in values:
            counter.labels(value)
        return counter
