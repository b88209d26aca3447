"""The demo's child processes: a scratch server and the attacker. None outlives its block."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from trueboard.cli.serving import free_port
from trueboard.errors import Problem
from trueboard_client import Client, TransportError
from trueboard_client.commands.saved import admin_token_path

_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Scratch(NamedTuple):
    url: str
    home: Path
    client: Client
    process: subprocess.Popen[bytes]


def unwind_on_termination() -> None:
    """Make being terminated run `finally` blocks, as Ctrl-C does."""
    for each in _TERMINATIONS:
        signal.signal(each, lambda number, _: sys.exit(128 + number))


@contextmanager
def _running(arguments: list[str], output: IO[bytes], errors: IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    # The user's own settings could point a child at a real database, or hand the attacker a token.
    environment = {
        name: value for name, value in os.environ.items() if not name.upper().startswith("TRUEBOARD_")
    }
    environment["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin, and slow the other processes
    command = [sys.executable, "-P", "-m", *arguments]  # -P: nothing in the current folder shadows a package
    with ExitStack() as ending:
        with _interruptions_deferred():  # one that came inside Popen would leave a child that nobody knows of
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=environment
            )
            ending.callback(process.wait)
            ending.callback(process.kill)  # nothing that it holds is kept
        yield process


@contextmanager
def _interruptions_deferred() -> Iterator[None]:
    arrived: list[int] = []
    handlers = {
        each: signal.signal(each, lambda number, _: arrived.append(number))
        for each in (signal.SIGINT, *_TERMINATIONS)
    }
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in arrived:
            signal.raise_signal(number)


def _failure(what: str, log: IO[bytes]) -> Problem:
    log.seek(0)
    lines = log.read().decode(errors="replace").strip().splitlines() or ["it gave no reason."]
    return Problem(f"{what} failed: {lines[-1].removeprefix('Error: ')}")


@contextmanager
def scratch_server(port: int = 0) -> Iterator[Scratch]:
    """On any free port, for 0."""
    port = free_port("127.0.0.1", port)
    url = f"http://127.0.0.1:{port}"
    with (
        tempfile.TemporaryDirectory(prefix="trueboard-demo-") as home,
        tempfile.TemporaryFile() as log,
        _running(["trueboard", "serve", "--port", str(port), "--home", home], log, log) as process,
        Client(url, "", retries=0) as client,
    ):
        while not _answers(client):
            if process.poll() is not None:
                raise _failure("The server", log)
            time.sleep(0.05)
        client.token = admin_token_path(Path(home)).read_text(encoding="utf-8").strip()
        yield Scratch(url, Path(home), client, process)


def _answers(client: Client) -> bool:
    try:
        client.competitions()
    except TransportError:
        return False
    return True


def run_attackers(attacks: list[list[str]], pace: int | None) -> list[Any]:
    """Each with its own arguments, and all at once. Gives their reports, one for each competition."""
    shared = ["--json", *([f"--pace={pace}"] if pace else [])]
    with ExitStack() as stack:
        running = []
        for arguments in attacks:
            output, log = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            process = stack.enter_context(_running(["trueboard_attacker", *arguments, *shared], output, log))
            running.append((process, output, log))
        for process, output, log in running:
            if process.wait() != 0:
                raise _failure("The attacker", log)
            output.seek(0)
        # A user's own strategy may print too.
        return [
            json.loads(line)
            for _, output, _ in running
            for line in output
            if line.startswith(b'{"submission_id"')
        ]
