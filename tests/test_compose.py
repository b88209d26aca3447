"""No container is run here. The file's own commands are, as local processes."""

import graphlib
import subprocess
from pathlib import Path

import yaml

from tests.servers import clean_environment, wait_until
from trueboard.cli.serving import free_port

TEXT = Path("docker-compose.yml").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]


def test_the_attacker_reaches_neither_the_database_nor_the_token():
    attacker = SERVICES["attacker"]
    assert not set(attacker["networks"]) & set(SERVICES["database"]["networks"])
    assert "volumes" not in attacker
    assert list(attacker["environment"]) == ["TRUEBOARD_URL"]


def test_nothing_is_exposed_or_baked_in():
    assert [port for service in SERVICES.values() for port in service.get("ports", [])] == [
        "127.0.0.1:8000:8000"
    ]
    assert "TRUEBOARD_ADMIN_TOKEN:" not in TEXT
    assert "\nUSER 10001\n" in Path("Dockerfile").read_text()


def test_the_commands_run_in_the_files_order(postgres, tmp_path):
    port = str(free_port("127.0.0.1"))
    here = {
        "postgresql://trueboard@database/trueboard": postgres.new_database(),
        "server:8000": "127.0.0.1:8000",
        "0.0.0.0": "127.0.0.1",
        "/data": str(tmp_path / "volume"),
        "$$": "$",
    }

    def local(text):
        for there, replacement in here.items():
            text = text.replace(there, replacement)
        return text.replace(":8000", f":{port}") if text != "8000" else port

    def launch(name, command):
        settings = {key: local(value) for key, value in SERVICES[name]["environment"].items()}
        environment = clean_environment(HOME=tmp_path / name, **settings)
        return subprocess.Popen(list(map(local, command)), env=environment, stdout=subprocess.PIPE, text=True)

    def finish(name, command):
        process = launch(name, command)
        return process.communicate()[0], process.returncode

    needs = {name: service.get("depends_on", {}) for name, service in SERVICES.items()}
    database, first, *steps = graphlib.TopologicalSorter(needs).static_order()
    assert (database, first, steps) == ("database", "server", ["create", "attacker", "report"])
    server = launch("server", SERVICES["server"]["command"])
    try:
        assert "starting" in server.stdout.readline()
        wait_until(lambda: finish("server", SERVICES["server"]["healthcheck"]["test"][1:])[1] == 0)
        for name in steps:
            output, status = finish(name, SERVICES[name]["command"])
            assert status == 0, name
        assert finish("create", SERVICES["create"]["command"])[1] == 0  # a second `docker compose up`
    finally:
        server.terminate()
        server.communicate()
    rows = {words[1]: words for words in map(str.split, output.splitlines()) if "last" in words}
    assert set(rows) == {"exact", "split", "gaussian"}
    test_error, population_error = map(float, rows["exact"][5:7])
    assert test_error < 0.37 < 0.48 < population_error
