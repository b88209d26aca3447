"""Starting `trueboard` in a process of its own, forked from one that has done the seconds of importing."""

import multiprocessing
import os
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])


def _run(arguments, environment, log_path):
    from uvicorn import _subprocess

    from trueboard.cli import main

    # Its workers are forked too. Only a daemon ends with the tests, and a daemon may start no process.
    _subprocess.spawn = multiprocessing.get_context("fork")
    multiprocessing.current_process().daemon = False
    os.setsid()
    with log_path.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["trueboard", *arguments]
    main()


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, environment, log_path):
        log_path.touch()
        self._process = _CONTEXT.Process(target=_run, args=(arguments, environment, log_path), daemon=True)
        self._process.start()
        self.pid = self._process.pid
        self.terminate = self._process.terminate

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("trueboard", timeout)
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)
