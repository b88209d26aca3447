import pytest


@pytest.fixture(scope="session")
def server(server_process):
    return server_process
