import sys
from unittest import mock

import pytest

from plyzero.sweeps import worker, workers


@pytest.fixture
def here(monkeypatch):
    """Does the work of the sweep's processes in this one, which saves starting JAX for each."""

    def preflight(command):
        worker.answer_preflight(command[-1])
        return mock.Mock(returncode=0)

    def start(self, trial, slot):
        worker.run_trial(trial)
        return mock.Mock(ending=lambda: "left with status 0")

    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(workers, "subprocess", mock.Mock(run=preflight))
    monkeypatch.setattr(workers.LocalWorkers, "start", start)
