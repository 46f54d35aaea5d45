import os
import subprocess
import sys
import threading
import time

import jax
import numpy as np
import pytest

import plyzero
from plyzero.agents.batching import in_batches
from plyzero.runtime import parallel
from tests.conftest import ROOT
from tests.toy import Pile


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.setattr(parallel, "threads", lambda: 3)


def test_batches_run_side_by_side_and_keep_their_order(three_threads):
    meeting = threading.Barrier(3, timeout=60)

    def double(numbers):
        assert len(numbers) == 4
        meeting.wait()
        return {"twice": 2 * numbers}

    assert in_batches(double, 4, np.arange(22))["twice"].tolist() == list(range(0, 44, 2))


def test_batches_that_fill_the_memory_take_turns(three_threads):
    def thread(numbers):
        return np.full(len(numbers), threading.get_ident())

    assert set(in_batches(thread, 4, np.arange(22), at_once=1)) == {threading.get_ident()}


def test_no_work_outlasts_an_error(three_threads):
    begun, ended = [], []

    def work(number):
        if number == 1:
            raise ZeroDivisionError
        begun.append(number)
        time.sleep(0.05)
        ended.append(number)

    with pytest.raises(ZeroDivisionError):
        parallel.on_every_core(work, range(1000))
    assert sorted(begun) == sorted(ended) and len(begun) < 999


@pytest.mark.parametrize(("told", "threads"), [(-1, 12), (8, 12), (1, 1), (3, 3)])
def test_every_core_is_used_unless_jax_was_told_otherwise(monkeypatch, told, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12))
    monkeypatch.setattr(type(jax.config), "values", {"jax_num_cpu_devices": told})
    assert parallel.threads() == threads


def test_the_games_do_not_depend_on_the_cores(monkeypatch):
    alone = plyzero.match(Pile(), "greedy", "random", games=400)
    monkeypatch.setattr(parallel, "threads", lambda: 3)
    assert plyzero.match(Pile(), "greedy", "random", games=400) == alone


@pytest.mark.exhaustive
def test_accelerators_share_a_match_and_play_the_same_games():
    """Two devices of the CPU stand in for them."""
    code = """
import jax, numpy as np, plyzero, threading
from plyzero.agents.batching import in_batches
from plyzero.runtime import parallel
from tests.toy import Pile

def play():
    return plyzero.match(Pile(), "uct:sims=8", "greedy", games=300)

def device(numbers):
    meeting.wait()
    return np.full(len(numbers), jax.jit(lambda x: x + 1)(numbers).device.id)

alone, meeting = play(), threading.Barrier(2, timeout=60)
parallel.accelerators = jax.local_devices
assert play() == alone
assert set(in_batches(device, 2, np.arange(8))) == {0, 1}
"""
    two = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT, env=two)
