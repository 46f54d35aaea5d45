"""A contender's process. It answers the pickled requests of `runners.Remote` until they end."""

import contextlib
import os
import pickle
import sys

from envs_jax import InputError
from plyzero import runtime
from plyzero.benchmarks.runners import Runner


def main(prepared: bool) -> None:
    """Answers each request with its result, or with the error that a user should see."""
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # What a game prints must not get among the answers.
    if prepared:
        runtime.prepare()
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
        main(prepared="--prepare" in sys.argv)
