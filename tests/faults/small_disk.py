"""A real file system that is small enough to fill. Mounting one needs root on Linux."""

import errno
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


class CannotMount(Exception):
    pass


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", folder], capture_output=True
        )
        if done.returncode:
            raise CannotMount("Filling a disk needs root on Linux, to mount a small one.")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    ballast = disk / "ballast"
    try:
        with ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
    except OSError as error:
        assert error.errno == errno.ENOSPC
    try:
        yield
    finally:
        ballast.unlink()
