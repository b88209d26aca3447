"""Calling a user's grader on many items: so many at a time, whether it is async or not."""

import asyncio
import inspect
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any

_loop_lock = threading.Lock()


def for_each(rows: Sequence[int], work: Callable[[int], None], concurrency: int) -> None:
    """After a failure or Ctrl-C no more work starts, and what has started may finish, since it is paid for."""
    with _progress(len(rows)) as advance:
        if concurrency == 1:
            for row in rows:
                work(row)
                advance()
            return
        stop = threading.Event()

        def unless_stopped(row: int) -> None:
            try:
                if not stop.is_set():
                    work(row)
            except BaseException:
                stop.set()
                raise

        with ThreadPoolExecutor(concurrency) as threads:
            try:
                for done in as_completed(
                    [threads.submit(copy_context().run, unless_stopped, row) for row in rows]
                ):
                    done.result()
                    advance()
            finally:
                stop.set()


def awaited(result: Any) -> Any:
    if not inspect.isawaitable(result):
        return result

    async def wait(awaitable: Awaitable[Any]) -> Any:
        try:
            return await awaitable
        except (
            SystemExit,
            KeyboardInterrupt,
        ) as stop:  # these would end the loop, and leave its caller waiting
            return _Stopped(stop)

    with _loop_lock:
        loop = _loop_of(os.getpid())
    result = asyncio.run_coroutine_threadsafe(wait(result), loop).result()
    if isinstance(result, _Stopped):
        raise result.args[0]
    return result


class _Stopped(Exception):
    pass


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One for all calls, since an async client belongs to its first loop. A notebook's own is busy with the caller."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="trueboard grader", daemon=True).start()
    return loop


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    """Quick grading shows nothing. A screen gets one line that changes, and a log gets a line now and then."""
    is_screen = sys.stderr.isatty() or "ipykernel" in sys.modules
    done, shown, due = 0, False, time.monotonic() + 1

    def advance() -> None:
        nonlocal done, shown, due
        done += 1
        if time.monotonic() >= due or (shown and done == total):
            shown, due = True, time.monotonic() + (0.2 if is_screen else 30)
            print(
                f"Graded {done:,} of {total:,} items",
                end="\r" if is_screen else "\n",
                file=sys.stderr,
                flush=True,
            )

    try:
        yield advance
    finally:
        if shown and is_screen:
            print(file=sys.stderr)
