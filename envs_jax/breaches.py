"""Telling a game's author, in one line, what the game did wrong."""

import contextlib
import inspect
import traceback
from collections.abc import Iterator

import jax

from envs_jax.core import Env, is_shipped
from envs_jax.inputs import InputError


class ContractError(InputError):
    """A game breaks the contract of `Env`."""


@contextlib.contextmanager
def blaming(env: Env) -> Iterator[None]:
    """Names the game in a ContractError, and makes one of any error in the game's own code."""
    prefix = f"{env.family if is_shipped(type(env)) else type(env).__name__}: "
    try:
        yield
    except ContractError as error:
        raise ContractError(prefix + str(error).removeprefix(prefix)) from None
    except InputError:
        raise
    except Exception as error:
        traced = isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError)
        kind = "cannot be traced by jit" if traced else type(error).__name__
        cause = str(error).strip().partition("\n")[0]
        raise ContractError(f"{prefix}{_place(env, error)}{kind}: {cause}") from error


def _place(env: Env, error: Exception) -> str:
    """The last line of the game's own code that an error came through."""
    files = {
        method.__code__.co_filename
        for kind in type(env).__mro__
        for method in vars(kind).values()
        if kind is not Env and issubclass(kind, Env) and inspect.isfunction(method)
    }
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    return f"{own[-1].filename}, line {own[-1].lineno}, in {own[-1].name}: " if own else ""
