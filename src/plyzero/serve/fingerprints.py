"""Telling the rules of any game from those that a stored game was played with."""

import hashlib
import inspect
import json
from pathlib import Path

from envs_jax import Env
from envs_jax.core import Origin, is_shipped
from plyzero.serve.pages import Rules
from plyzero.store import digests


def fingerprint(env: Env, named: Origin | None) -> Rules:
    """What tells these rules from others. It is only ever compared, and nothing is made from it."""
    options = dict(named.options if named else {})
    rules: Rules = {"version": env.version, "files": digests.of_files(options)}
    if not is_shipped(type(env)):
        own = vars(env).items()
        options |= {k: v for k, v in own if k[0] != "_" and isinstance(v, int | float | str)}
        source = getattr(inspect.getmodule(type(env)), "__file__", None)
        rules["code"] = source and hashlib.sha256(Path(source).read_bytes()).hexdigest()
    found: Rules = json.loads(json.dumps(rules | {"options": options}, default=str, sort_keys=True))
    return found
