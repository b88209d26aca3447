"""The README's first competition runs as it is written."""

import re
import shlex
import subprocess
import sys

from tests.servers import InProcessServer
from tests.test_docs import ROOT


def test_it_gets_a_reader_to_a_first_score(trueboard, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1:3]
    commands = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    printed = ""
    with InProcessServer(tmp_path / "server") as server:
        for program, *arguments in commands[1:]:  # the first enters the virtual environment
            if program == "python":
                subprocess.run([sys.executable, ROOT / arguments[0]], cwd=tmp_path, check=True)
            else:
                done = trueboard(*arguments, TRUEBOARD_URL=server.url)
                printed += done.stdout + done.stderr
    assert re.search(r"forest +0\.[78]", printed) and "Warning" not in printed
