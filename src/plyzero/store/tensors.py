"""One file of named arrays with a JSON header: the container of agents and checkpoints."""

import errno
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import chex
import jax
import numpy as np
import safetensors
import safetensors.numpy

from envs_jax.inputs import InputError, PathLike
from plyzero.store.atomic import replacing


def flatten(tree: chex.ArrayTree) -> dict[str, Any]:
    """Names each leaf of a pytree by its path, such as `params/stem/kernel`."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def fill(template: Any, arrays: dict[str, np.ndarray], source: PathLike) -> Any:
    """Puts named arrays in the shape of a pytree, which must match them exactly."""
    expected = flatten(jax.eval_shape(without_keys, template))
    for name in sorted(expected.keys() | arrays.keys()):
        stored, wanted = (_describe(side.get(name)) for side in (arrays, expected))
        if stored != wanted:
            raise InputError(f"{source}: does not fit: {name} is {stored}, but should be {wanted}")
    leaves = [
        jax.random.wrap_key_data(jax.numpy.asarray(arrays[name])) if _is_key(leaf) else arrays[name]
        for name, leaf in flatten(template).items()
    ]
    return jax.tree.unflatten(jax.tree.structure(template), leaves)


def check_format(header: Any, kind: str, version: int, source: PathLike) -> None:
    """Refuses a header of another kind, or from a later release."""
    if not isinstance(header, dict) or header.get("format") != f"plyzero-{kind}":
        raise InputError(f"{source}: not a plyzero {kind}")
    if header.get("format_version") not in range(1, version + 1):
        raise InputError(
            f"{source}: {kind} format {header.get('format_version')!r} is unknown to this "
            f"release, which reads up to {version}; upgrade plyzero"
        )


def save(path: PathLike, kind: str, version: int, tree: Any, header: dict[str, Any]) -> None:
    """Writes a pytree of arrays atomically."""
    # safetensors silently scrambles an array that is not in C order.
    arrays = {
        name: np.asarray(leaf, order="C") for name, leaf in flatten(without_keys(tree)).items()
    }
    text = json.dumps({"format": f"plyzero-{kind}", "format_version": version, **header})
    metadata = {"plyzero": text, "crc32": _checksum(text, map(arrays.__getitem__, sorted(arrays)))}
    with replacing(path) as draft:
        try:  # This copies nothing, and lets other threads run.
            safetensors.numpy.save_file(arrays, draft, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(errno.EIO, str(error), os.fspath(path)) from None


def load(
    path: PathLike,
    kind: str,
    version: int,
    keep: Callable[[str, np.ndarray], np.ndarray] = lambda name, array: array,
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Reads the arrays and the header, and verifies them. `keep` may cut each as it is read."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    arrays = {}

    def read(file: Any) -> Iterator[np.ndarray]:
        for name in sorted(file.keys()):
            yield (whole := file.get_tensor(name))
            arrays[name] = keep(name, whole)

    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            checksum = _checksum(metadata.get("plyzero", ""), read(file))
        header = json.loads(metadata.get("plyzero", "null"))
    except (safetensors.SafetensorError, OSError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged, or not a plyzero {kind} ({error})") from None
    check_format(header, kind, version, path)
    if metadata.get("crc32") != checksum:
        raise InputError(f"{path}: damaged: its checksum does not match")
    return arrays, header


def _is_key(leaf: Any) -> bool:
    return bool(jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key))


def without_keys(tree: Any) -> Any:
    """Some optimisers keep a random key in their state. It is stored as its data."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, tree)


def _checksum(header: str, arrays: Iterable[np.ndarray]) -> str:
    """The arrays come in the order of their names."""
    total = zlib.crc32(header.encode())
    for array in arrays:
        total = zlib.crc32(array.reshape(-1).view(np.uint8).data, total)
    return f"{total:08x}"


def _describe(array: Any) -> str:
    return "absent" if array is None else f"{array.dtype}{list(array.shape)}"
