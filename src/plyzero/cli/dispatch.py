"""Finds the command, and turns its errors into one line and an exit status."""

import atexit
import gc
import importlib.metadata
import io
import os
import signal
import sys
from collections.abc import Sequence

import jax
import tyro

from envs_jax.inputs import InputError, suggest
from envs_jax.registry import import_named
from plyzero import kits, runtime
from plyzero.cli.arguments import spelled_out
from plyzero.runtime import traces

# Each is a module of this package with a function `command`. The kits bring the others.
_COMMANDS = {
    "train": "Train an agent by self-play, or resume a run.",
    "match": "Play two agents against each other.",
    "analyse": "Find the moves that lost most in a recorded game, and write a report.",
    "compare": "Rate runs and agents in a round robin, and plot Elo against training time.",
    "exploit": "Train a best response to an agent, to see how much it can be exploited.",
    "export": "Write an agent's network as ONNX.",
    "sweep": "Search for the best training options, or compare ways to train in an ablation.",
    "play": "Play the agents in a browser.",
    "bench": "Measure speed and memory, beside the peers that are installed.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command. Returns 0, 1 if it failed, 2 for bad input, or 128 plus a signal."""
    if arguments is None:  # A Python caller may have changed our code in memory.
        traces.keep_in(runtime.cache_folder() / "traces")
        atexit.register(gc.freeze)  # Or leaving would search JAX's objects for garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console may lack a name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader left, as `head` does. Without this Python complains as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt as stop:
        return _fail(str(stop) or "stopped", 128 + getattr(stop, "signal_number", signal.SIGINT))
    except InputError as error:
        return _fail(str(error), 2)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except (RuntimeError, MemoryError) as error:
        from plyzero import AgentError, DivergenceError, HostError

        if isinstance(error, AgentError | DivergenceError | HostError):
            return _fail(str(error), 1)
        if runtime.is_out_of_memory(error):
            return _fail("out of memory; use fewer games or simulations, or a smaller replay", 1)
        raise


def _run(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help"):
        print(_help())
        return 0 if arguments else 2
    if name == "--version":
        print(f"plyzero {importlib.metadata.version('plyzero')}")
        return 0
    location = f"plyzero.cli.{name}:command" if name in _COMMANDS else kits.find(name).commands
    if not location:
        raise InputError(f"unknown command {name!r}; {suggest(name, _purposes())}")
    runtime.prepare()
    sys.path.append(os.getcwd())  # So that `module:Class` finds a module here, as Python would.
    found, config = import_named(location), (tyro.conf.FlagCreatePairsOff,)
    prog, given = f"plyzero {name}", arguments[1:]
    if name in _COMMANDS:
        return tyro.cli(spelled_out(found), prog=prog, args=given, config=config) or 0
    wanted = found.keys() & given[:1] or found  # The others' functions may be slow to import.
    commands = {key: spelled_out(found[key]) for key in wanted}
    return tyro.extras.subcommand_cli_from_dict(commands, prog=prog, args=given, config=config) or 0


def _purposes() -> dict[str, str]:
    """What each command is for, the kits' last."""
    of_kits = kits.collect(lambda kit: kit.summary if kit.commands else None)
    return _COMMANDS | {name: text for name, text in of_kits.items() if name not in _COMMANDS}


def _help() -> str:
    purposes = _purposes()
    width = max(map(len, purposes)) + 2
    lines = "".join(f"  {name:{width}}{purpose}\n" for name, purpose in purposes.items())
    return f"usage: plyzero COMMAND ...\n\n{lines}\nEach command takes --help."


def _fail(message: str, status: int) -> int:
    print(f"plyzero: {message}", file=sys.stderr, flush=True)
    if jax.distributed.is_initialized() and status < 128:
        os._exit(status)  # A usual exit would wait for processes that are waiting for this one.
    return status
