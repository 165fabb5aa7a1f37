import pytest


@pytest.fixture
def save(tmp_path):
    """Writes a text or bytes to a file in a scratch folder, and returns its path."""

    def write(content, name="file"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write
