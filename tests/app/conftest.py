import pytest

from loanforest.app import create_app
from loanforest.lending.tasks import model_file


@pytest.fixture
def client():
    return create_app({"ALL_PAGES": True}).test_client()


@pytest.fixture
def public_client():
    """The app as it is served beyond loopback."""
    return create_app().test_client()


@pytest.fixture
def damage(home):
    """`damage(task)` puts an unreadable file where that task's trained model belongs."""

    def write(task):
        path = model_file.trained_path(task)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"not a model")
        return path

    return write
