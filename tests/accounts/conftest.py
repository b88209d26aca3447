import pytest

from tests.accounts.services import server_with_mail


@pytest.fixture(scope="package")
def mailing(tmp_path_factory):
    """A server that sends mail, with the messages in `.inbox`."""
    with server_with_mail(tmp_path_factory.mktemp("mail"), links_per_minute=10**6) as running:
        yield running
