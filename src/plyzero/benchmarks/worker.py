"""A contender's process. It answers the pickled requests of `runners.Remote` until they end."""

import contextlib
import os
import pickle
import sys

from envs_jax import InputError
from plyzero import runtime
from plyzero.benchmarks.runners import Runner


def main(arguments: list[str]) -> None:
    """With `--prepare`, any further arguments name XLA options to leave out."""
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # What a game prints must not get among the answers.
    if arguments:
        runtime.prepare()
        flags = os.environ.get("XLA_FLAGS", "").split()
        kept = [flag for flag in flags if flag.partition("=")[0] not in arguments[1:]]
        os.environ["XLA_FLAGS"] = " ".join(kept)
    runner = Runner()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        method, given = pickle.load(sys.stdin.buffer)
        try:
            answer = getattr(runner, method)(*given)
        except InputError as error:
            answer = InputError(str(error))
        except (RuntimeError, MemoryError) as error:
            if not runtime.is_out_of_memory(error):
                raise
            answer = MemoryError(str(error))
        pickle.dump(answer, answers)


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):  # The benchmark was killed.
        main(sys.argv[1:])
