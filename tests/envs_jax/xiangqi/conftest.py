import pytest

from envs_jax.xiangqi import records


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Saves text or bytes, and returns the records and the messages."""
    path = tmp_path_factory.mktemp("records") / "games.pgn"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        errors = []
        games = list(records.read(path, on_error=errors.append, **options))
        return games, [str(error).removeprefix(f"{path}: ") for error in errors]

    return read
