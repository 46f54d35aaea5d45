"""Cases that a benchmark's process can import without the tests' own setup of JAX."""

import json
import os

from plyzero.benchmarks import stepping
from plyzero.benchmarks.timing import Case
from tests.toy import Pile


class Steady(Case):
    def __init__(self):
        super().__init__(float)

    def rate(self, seconds):
        return 7.0


def reporting(file):
    """Steps a game that prints, and leaves a note of the process that did."""
    print("a game's own output", flush=True)
    file.write_text(json.dumps({"process": os.getpid(), "flags": os.environ["XLA_FLAGS"].split()}))
    return stepping.ours(Pile(), 10)
