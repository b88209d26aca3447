"""Running a model in a child process, which is trusted no more than the model is."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from trueboard.competitions.models import exchange
from trueboard.competitions.models.exchange import Refused
from trueboard.core.arrays import Array
from trueboard.core.metrics import Metric
from trueboard.errors import Invalid, Unavailable
from trueboard.holdout.answers import HoldoutError
from trueboard.holdout.converting import class_columns, class_indices, require_above
from trueboard.sizes import LARGEST_NUMBER

TAKES = ("class", "number", "probabilities", "scores")
"""The kinds of prediction that can be read from a model."""

_START = (
    "import json, sys; sys.path[:], *limits = json.loads(sys.argv[1]); "
    "from trueboard.competitions.models.child import main; main(*limits)"
)
_SECONDS_TO_START = 60


class Limits(NamedTuple):
    seconds: float  # on the public rows, and again on the pool
    memory_mb: int


class Rows(NamedTuple):
    size: int
    load: Callable[[], bytes]  # gives `Features.to_bytes`


def why_unavailable() -> str | None:
    if sys.platform != "linux":
        return "Only a server on Linux can run model files, since it holds them to their limits."
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        return "This server cannot run model files. Its operator must run: pip install 'trueboard[models]'"
    return None


def run(
    model: bytes, metric: Metric, classes: list[str], trial: Rows, pool: Rows, limits: Limits
) -> Array | None:
    """The predictions on the pool, or None if the model failed there. One that fails on the trial is refused."""
    if why := why_unavailable():
        raise Unavailable(why, "models_unavailable")
    task = json.dumps({"takes": metric.takes, "classes": classes}).encode()
    with _started(limits) as child:
        try:
            _predictions(child, [task, model, trial.load()], trial.size, metric, limits)
        except Refused as refusal:
            raise Invalid(
                f"{refusal} It was tried on public rows only, at no cost.", "invalid_model"
            ) from None
        with suppress(Refused):
            return _predictions(child, [pool.load()], pool.size, metric, limits)
    return None


def stand_in(metric: Metric, size: int) -> Array:
    """What a model that failed is scored as: the sample submission."""
    if metric.takes in ("class", "number"):
        return np.zeros(size, np.uint16 if metric.takes == "class" else np.float64)
    return np.full((size, metric.class_count), 1 / metric.class_count)


@contextmanager
def _started(limits: Limits) -> Iterator["subprocess.Popen[bytes]"]:
    """The child dies with the thread that starts it, so that thread must be the one that waits for it."""
    arguments = json.dumps([[os.path.realpath(each) for each in sys.path], os.getpid(), *limits])
    child = subprocess.Popen(
        [sys.executable, "-I", "-S", "-B", "-c", _START, arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={},
        cwd="/",
    )
    try:
        try:
            _ask(child, [], len(exchange.READY), _SECONDS_TO_START)
        except (EOFError, TimeoutError):
            raise Unavailable(
                "onnxruntime did not start. The server's operator should check it, and its limit of memory.",
                "models_unavailable",
            ) from None
        yield child
    finally:
        child.kill()
        with suppress(BrokenPipeError), child:  # closes the pipes
            pass
        child.wait()


def _ask(child: "subprocess.Popen[bytes]", messages: list[bytes], most_bytes: int, seconds: float) -> bytes:
    assert child.stdin and child.stdout
    is_late = threading.Event()

    def stop() -> None:
        is_late.set()
        child.kill()

    timer = threading.Timer(seconds, stop)
    timer.start()
    try:
        with suppress(BrokenPipeError):  # it may have left its reason
            exchange.send(child.stdin, *messages)
        return exchange.receive(child.stdout, most_bytes)
    except EOFError:
        if is_late.is_set():
            raise TimeoutError from None
        raise
    finally:
        timer.cancel()


def _predictions(
    child: "subprocess.Popen[bytes]", messages: list[bytes], size: int, metric: Metric, limits: Limits
) -> Array:
    width = 1 if metric.takes in ("class", "number") else metric.class_count
    try:
        answer = _ask(child, messages, 1 + max(8 * size * width, exchange.LONGEST_REASON), limits.seconds)
    except TimeoutError:
        raise Refused(f"The model was stopped at the time limit of {limits.seconds:g} s.") from None
    except EOFError:
        raise Refused(
            f"The model crashed, perhaps at the limit of {limits.memory_mb:,} MB of memory."
        ) from None
    if answer[:1] != exchange.PREDICTED or len(answer) - 1 not in (8 * size, 8 * size * width):
        raise Refused(answer[1 : exchange.LONGEST_REASON].decode(errors="replace"))
    values = np.frombuffer(answer[1:], "<f8")
    try:
        if metric.takes == "class":
            return class_indices(values, list(range(metric.class_count)), "prediction")
        if metric.takes != "number":
            return class_columns(values.reshape(size, -1), metric)
        require_above(values, metric, "prediction")
    except HoldoutError as error:
        raise Refused(str(error)) from None
    if not (np.abs(values) <= LARGEST_NUMBER).all():
        raise Refused(f"The model gives a number past {LARGEST_NUMBER:g}.")
    return values
