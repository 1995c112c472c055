import pytest

from tests.data.made import text


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        content = text(content) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
