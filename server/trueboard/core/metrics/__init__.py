"""What a competition measures. Importing a file of metrics registers them, as importing a plug-in does."""

from trueboard.core.metrics import classes, numbers, probabilities, texts  # noqa: F401
from trueboard.core.metrics.base import Interval, Metric
from trueboard.core.metrics.definition import (
    DEFAULT_METRIC,
    METRICS,
    Average,
    Definition,
    MetricName,
    PredictionKind,
    definition_of,
    register,
)

__all__ = [
    "DEFAULT_METRIC",
    "METRICS",
    "Average",
    "Definition",
    "Interval",
    "Metric",
    "MetricName",
    "PredictionKind",
    "definition_of",
    "register",
]
