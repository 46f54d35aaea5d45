"""Starting, watching and killing real processes."""

import contextlib
import os
import socket
import subprocess
import sys
import time

from tests.conftest import ROOT

PLYZERO = [sys.executable, "-m", "plyzero"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=300):
    """Returns the first true value of the condition. The limit only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


@contextlib.contextmanager
def running(*command, cwd=ROOT, **environment):
    """A process whose output is kept, and that does not outlast the test."""
    with subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {"JAX_PLATFORMS": "cpu"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process, status=0):
    """Waits for a process, and returns what it wrote."""
    output = process.communicate(timeout=600)[0]
    assert process.returncode == status, output
    return output
