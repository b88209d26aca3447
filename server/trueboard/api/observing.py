"""Logs and Prometheus metrics. They hold routes, statuses and times: no header, query, body or score."""

import json
import logging
import os
import time
from datetime import UTC, datetime
from typing import Any

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_log = logging.getLogger("trueboard.requests")
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"))

_requests = Counter("trueboard_requests", "Requests that were answered.", ["method", "route", "status"])
_seconds = Histogram(
    "trueboard_request_seconds", "Time to answer.", ["route"], buckets=(0.002, 0.01, 0.05, 0.25, 1, 5, 30)
)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": f"{__name__}.JsonLines"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"trueboard": {"level": "INFO"}},
}


class Observed:
    def __init__(self, app: ASGIApp, prefix: str, log_requests: bool) -> None:
        self._app = app
        self._prefix = prefix
        self._log_requests = log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting_status)
        finally:
            self._record(scope, status, time.perf_counter() - start)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Only the route's pattern is kept. A raw path could hold a mistyped token, and has no end of values.
        route = getattr(scope.get("route"), "path", "other")
        # Some versions of FastAPI leave the prefix of an included router out of its routes.
        if route != "other" and scope["path"].startswith(self._prefix):
            route = self._prefix + route.removeprefix(self._prefix)
        method = scope["method"] if scope["method"] in _METHODS else "other"
        _requests.labels(method, route, status).inc()
        _seconds.labels(route).observe(seconds)
        if self._log_requests:
            fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
            # With any other status the slug may be no competition's.
            if (status < 300 or status == 409) and "slug" in scope.get("path_params", ()):
                fields["competition"] = scope["path_params"]["slug"][:64]
            _log.info("request", extra={"fields": fields})


def metrics_text() -> bytes:
    registry = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # `serve` sets it when there are several workers
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
