import os
import shutil
import signal
from pathlib import Path

import jax
import pytest

# Importing it closes every logging handler, and absl's would then close the captured stderr.
import submitit  # noqa: F401
from hypothesis import settings

from plyzero import runtime

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]

# Tests, and the commands that they start, share compiled code but stay out of the user's cache.
os.environ["XDG_CACHE_HOME"] = str(ROOT / ".pytest_cache")
# The tests compile much and run little, so they skip LLVM's optimisations.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
# Results must not depend on the cores of the machine.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "1")
jax.config.update("jax_num_cpu_devices", int(os.environ["JAX_NUM_CPU_DEVICES"]))
runtime.prepare()
# A shell has its background jobs ignore Ctrl-C, and the commands that we start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party maps, records and oracles, which the project may not ship."""
    folder = Path(os.environ.get("PLYZERO_REFERENCE_DATA", ROOT.parent / "shared"))
    if not (folder / "tactics").is_dir():
        pytest.skip("no reference data: set PLYZERO_REFERENCE_DATA")
    return folder


@pytest.fixture(scope="session")
def fairy_stockfish():
    search_path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/games"])
    return shutil.which("fairy-stockfish", path=search_path) or pytest.skip(
        "fairy-stockfish is not installed"
    )


@pytest.fixture
def backend(monkeypatch):
    """Makes code trace as it would on the platform that is named, such as `gpu`."""

    def pretend(platform):
        monkeypatch.setattr(jax, "default_backend", lambda: platform)
        jax.clear_caches()

    yield pretend
    jax.clear_caches()


def pytest_sessionfinish(session):
    """CI allows no skipped test."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("PLYZERO_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
