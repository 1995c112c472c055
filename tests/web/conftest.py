import pytest

from app import create_app


@pytest.fixture
def client():
    return create_app({"ALL_PAGES": True}).test_client()


@pytest.fixture
def public_client():
    """The app as it is served beyond loopback."""
    return create_app().test_client()
