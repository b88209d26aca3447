"""The README's first competition runs as it is written."""

import re
import shlex
import subprocess
import sys

from tests.servers import InProcessServer
from tests.test_docs import ROOT


def test_it_gets_a_reader_to_a_first_score(trueboard, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[:2]
    commands = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    printed = ""
    with InProcessServer(tmp_path / "server") as server:
        for program, *arguments in commands[commands.index(["trueboard", "serve", "&"]) + 1 :]:
            if program == "python":
                subprocess.run([sys.executable, ROOT / arguments[0]], cwd=tmp_path, check=True)
            else:
                printed += trueboard(*arguments, TRUEBOARD_URL=server.url).stdout
    assert re.search(r"forest +0\.[78]", printed) and "(serious)" not in printed
