"""Running the project's commands, in this process where that makes no difference, since a start takes a second."""

import contextlib
import io
import os
import subprocess
import sys
import threading
from unittest import mock

from tests.servers import clean_environment
from trueboard.cli import main

_NEED_A_PROCESS = ("serve", "demo")  # they handle signals


def run_trueboard(arguments, environment, folder, stdin=""):
    """As `subprocess.run` would."""
    command = ["trueboard", *map(str, arguments)]
    # Python and its libraries read their own variables only as they start.
    changed = {name for name, value in environment.items() if os.environ.get(name) != value} - {"PATH"}
    if (
        any(name in command[1:2] for name in _NEED_A_PROCESS)
        or any(not name.startswith("TRUEBOARD_") for name in changed)
        or threading.current_thread() is not threading.main_thread()
    ):
        return subprocess.run(
            command, env=environment, cwd=folder, input=stdin, capture_output=True, text=True
        )
    with mock.patch.dict(os.environ, environment, clear=True), contextlib.chdir(folder):
        return run_here(main, command, stdin)


def run_in_a_terminal(server, home, arguments, typed):
    """A host's command, with `typed` waiting on a real terminal."""
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed.encode())
    done = subprocess.run(
        ["trueboard", *arguments, "--url", server.url],
        env=clean_environment(TRUEBOARD_ADMIN_TOKEN=server.admin_token, TRUEBOARD_HOME=home),
        stdin=terminal,
        capture_output=True,
        text=True,
        timeout=120,
    )
    os.close(keyboard)
    os.close(terminal)
    return done


def run_here(entry_point, command, stdin=""):
    streams = {
        name: io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", write_through=True)
        for name, text in {"stdin": stdin, "stdout": "", "stderr": ""}.items()
    }
    status = 0
    with mock.patch.multiple(sys, argv=command, **streams):
        try:
            entry_point()
        except SystemExit as stop:
            status = stop.code or 0
            if isinstance(status, str):
                print(status, file=sys.stderr)
                status = 1
    for stream in streams.values():
        stream.seek(0)
    return subprocess.CompletedProcess(command, status, streams["stdout"].read(), streams["stderr"].read())
