"""nginx and PgBouncer on loopback, each in front of a test's own server."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.servers import wait_until
from trueboard.cli.serving import free_port

MANUAL = Path(__file__).parents[2] / "docs/operating.md"


@contextmanager
def _running(program, options, configuration):
    """`configuration` makes the file's text from a folder and a port. The port is yielded."""
    if (path := shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")) is None:
        pytest.skip(f"{program} is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root
    port = free_port("127.0.0.1")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        if user:
            shutil.chown(folder, user)
        file = Path(folder, "configuration")
        file.write_text(configuration(folder, port))
        with subprocess.Popen([path, *options, file], user=user, cwd=folder, stderr=log) as process:

            def listens():
                assert process.poll() is None, os.pread(log.fileno(), 4000, 0)
                with socket.socket() as trial:
                    return trial.connect_ex(("127.0.0.1", port)) == 0

            try:
                wait_until(listens)
                yield port
            finally:
                process.terminate()


def nginx(server, tls=False):
    """With the block that the manual gives, and if wanted a certificate that it has signed itself."""
    [block] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert "http://127.0.0.1:8000" in block

    def configuration(folder, port):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        secure = (
            f" ssl; ssl_certificate {folder}/both.pem; ssl_certificate_key {folder}/both.pem" if tls else ""
        )
        if tls:
            request = (
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
                " -addext subjectAltName=IP:127.0.0.1"
            )
            both = subprocess.run([*request.split(), "-keyout", "-"], capture_output=True, check=True).stdout
            Path(folder, "both.pem").write_bytes(both)
        return f"""
            daemon off; pid {folder}/pid; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
                server {{ listen 127.0.0.1:{port}{secure}; {block.replace("http://127.0.0.1:8000", server.url)} }}
            }}"""

    return _running("nginx", ["-e", "stderr", "-c"], configuration)


def pgbouncer(postgres, mode):
    def configuration(folder, port):
        return (
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=trueboard\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\nserver_round_robin = 1\n"
        )

    return _running("pgbouncer", [], configuration)
