"""The process that runs one model. It gets the model, public rows, and only if those work, the pool's features."""

import ctypes
import json
import locale
import os
import resource
import signal
import sys
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from typing import Any

from trueboard.sizes import MB

_PR_SET_PDEATHSIG = 1
_OUT_OF_MEMORY = ("failed to allocate", "bad_alloc", "out of memory", "arena alloc")


def main(server: int, seconds: float, memory_mb: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != server:  # it died before the line above
        return
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")
    _limit(RLIMIT_FSIZE=0, RLIMIT_CORE=0, RLIMIT_AS=memory_mb * MB)
    # A library that prints must not write into the answers.
    answers, requests = os.fdopen(os.dup(1), "wb"), sys.stdin.buffer
    os.dup2(2, 1)

    # The onnx package's own start takes a second, for number types that vetting never needs. Its parts load without it.
    package = find_spec("onnx")
    assert package
    sys.modules["onnx"] = module_from_spec(package)

    from trueboard.competitions.models import exchange
    from trueboard.competitions.models.predicting import Predictor

    with suppress(locale.Error):  # StringNormalizer needs its tables, which are files
        locale.setlocale(locale.LC_ALL, "C.UTF-8")

    # No file or socket can be opened from here on. The server keeps the time, and this is in case it is frozen.
    _limit(RLIMIT_NOFILE=0, RLIMIT_CPU=int(2 * seconds) + 10)
    exchange.send(answers, exchange.READY)
    try:
        task, content = json.loads(exchange.receive(requests)), exchange.receive(requests)
        features = exchange.Features.from_bytes(exchange.receive(requests))
        predictor = Predictor(content, features, **task)
        del content
        exchange.send(answers, exchange.PREDICTED + predictor.predict(features))
    except Exception as error:
        reason = str(error) if isinstance(error, exchange.Refused) else _reason(error, memory_mb)
        exchange.send(answers, exchange.REFUSED + reason.encode(errors="replace")[: exchange.LONGEST_REASON])
        return
    # Whatever goes wrong now ends the process without a word.
    features = exchange.Features.from_bytes(exchange.receive(requests))
    exchange.send(answers, exchange.PREDICTED + predictor.predict(features))


def _limit(**limits: int) -> None:
    for name, value in limits.items():
        _, most = resource.getrlimit(getattr(resource, name))
        value = value if most == resource.RLIM_INFINITY else min(value, most)
        resource.setrlimit(getattr(resource, name), (value, value))


def _reason(error: Any, memory_mb: int) -> str:
    if isinstance(error, MemoryError) or any(each in str(error).lower() for each in _OUT_OF_MEMORY):
        return f"The model needs more than the limit of {memory_mb:,} MB of memory."
    return f"The model cannot be run: {error}"
