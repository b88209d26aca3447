"""What a competition measures. Importing a file of metrics registers them, as importing a plug-in does."""

from trueboard.core.metrics import classes, numbers, probabilities  # noqa: F401
from trueboard.core.metrics.base import METRICS, Definition, Interval, Metric, PredictionKind, register

__all__ = ["METRICS", "Definition", "Interval", "Metric", "PredictionKind", "register"]
