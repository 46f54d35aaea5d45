"""AlphaZero in JAX for games with many moves a turn, exact rules or hidden cards.

`__init__.pyi` lists the public names. Each is imported on first use, so that a command that only
reads files does not wait for Flax.
"""

import importlib.util

import lazy_loader

_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """Finds a public name, or a subpackage such as a game's kit."""
    if name.isalpha() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    return _public(name)
