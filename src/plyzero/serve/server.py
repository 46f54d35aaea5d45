"""Listening for browsers."""

import contextlib
import ipaddress
import logging
import socket
from typing import Annotated

import uvicorn

from envs_jax.inputs import InputError, PathLike
from plyzero.common.options import Range, checked
from plyzero.serve.app import make_app
from plyzero.serve.catalog import Catalog
from plyzero.serve.database import Database
from plyzero.serve.referee import Referee


def serve(catalog: Catalog, file: PathLike, host: str, port: int) -> None:
    """What `play` does."""
    port = checked(port, Annotated[int, Range(0, 2**16 - 1)], "port")
    try:
        listener = socket.create_server((host, port), backlog=1024)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    with listener, contextlib.closing(Database(file)) as database:
        address, port = listener.getsockname()
        # On loopback, another name means a page elsewhere whose name was pointed at this machine.
        names = [host, address, "localhost"] if ipaddress.ip_address(address).is_loopback else ["*"]
        log = logging.getLogger("plyzero.play")
        if not log.hasHandlers():
            log.addHandler(logging.StreamHandler())
            log.setLevel(logging.INFO)
        print(f"Play at http://{host}:{port}/ . Games are kept in {database.path}.", flush=True)
        app = make_app(Referee(catalog, database), names)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
