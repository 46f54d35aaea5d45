"""Importing what only an extra installs."""

import contextlib
from collections.abc import Iterator

from envs_jax.inputs import InputError


@contextlib.contextmanager
def needs_extra(extra: str, user: str) -> Iterator[None]:
    """Turns a failed import into a message that says what `user` needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{user} needs {error.name}, from the extra: pip install 'plyzero[{extra}]'"
        ) from None
