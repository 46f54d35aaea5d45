import dataclasses
import functools
import json
import os

import jax
import pytest

from envs_jax import InputError
from plyzero import runtime
from plyzero.arena.statistics import geometric_mean
from plyzero.benchmarks import contenders, timing
from plyzero.benchmarks import contest as contests
from plyzero.benchmarks.contest import Contender, contest
from plyzero.benchmarks.runners import Remote, Runner
from plyzero.benchmarks.setups import HERE, PLAIN, PREPARED, Setup
from plyzero.benchmarks.timing import Case
from tests.plyzero.benchmarks import cases


def test_a_rate_is_work_over_time_and_leaves_out_the_first_run(monkeypatch):
    clock, costs = [0.0], iter([100.0] + [0.25] * 6)
    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])

    def run():
        clock[0] += next(costs)
        return 10

    (timed,) = contest([Contender("one", lambda: Case(run), [HERE])], 3, seconds=0.5)
    assert timed.rates == (40, 40, 40)
    mean, low, high = geometric_mean([1.0, 4.0])
    assert (mean, low * high, high) == pytest.approx((2, 4, 2 * 2**12.706), rel=1e-3)


def test_contenders_take_turns_and_each_counts_at_its_best(monkeypatch, capsys):
    rates = {"slow": [7], "lucky": [10, 8, 8], "best": [9, 9, 9], "ours": [18, 18]}
    turns = []

    class Scripted(Runner):
        def __init__(self, name, setup):
            self.name = setup.name

        def rate(self, seconds):
            turns.append(self.name)
            return rates[self.name].pop(0)

    monkeypatch.setattr(contests, "Remote", Scripted)
    *choices, only = map(Setup, rates)
    make = functools.partial(Case, float)
    field = [Contender("peer", make, choices), Contender("we", make, [only])]
    assert contest(field, 0) == [] and not turns and not capsys.readouterr().err
    peer, ours = contest(field, 2, progress=True)
    assert turns == ["slow", "lucky", "best"] + 2 * ["lucky", "best", "ours"]
    assert (peer.setup, peer.heat) == ("best", {"slow": 7, "lucky": 10, "best": 9})
    assert ours.over(peer) == pytest.approx((2, 2, 2))
    assert "Trying peer (lucky)\n" in capsys.readouterr().err


def test_a_peer_on_a_cpu_may_have_a_device_a_core_with_or_without_our_options(monkeypatch):
    monkeypatch.setattr(runtime, "cores", lambda: 6)
    choices = {(setup.prepared, setup.devices) for setup in contenders.pgx_steps("chess", 8).setups}
    assert choices == {(False, 1), (False, 4), (True, 1), (True, None)}
    assert contenders.open_spiel_steps("xiangqi", 8).setups[0].copies == 6


def test_plain_jax_keeps_the_users_options_and_gets_none_of_ours(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_backend_optimization_level=0")
    runtime.prepare()
    assert len(os.environ["XLA_FLAGS"].split()) > 1
    assert PLAIN.environment()["XLA_FLAGS"] == "--xla_backend_optimization_level=0"


def test_a_tpu_stays_with_the_process_that_holds_it(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    (timed,) = contest([Contender("one", lambda: Case(lambda: 1), [PLAIN])], 2, seconds=0)
    assert timed.setup == HERE.name


@pytest.mark.slow
def test_each_setup_has_a_process_of_its_own(tmp_path):
    ours = {f"--{name}={value}" for name, value in runtime.CPU_FLAGS.items()}
    ways = dataclasses.replace(PLAIN, devices=2), PREPARED
    files = [tmp_path / "plain", tmp_path / "prepared"]
    field = [
        Contender(file.name, functools.partial(cases.reporting, file), [way])
        for file, way in zip(files, ways, strict=True)
    ]
    timings = contest(field, 2, seconds=0)
    assert [timed.machine["hardware"]["devices"] for timed in timings] == ["2 x cpu", "1 x cpu"]
    plain, prepared = (json.loads(file.read_text()) for file in files)
    assert len({plain["process"], prepared["process"], os.getpid()}) == 3
    assert not ours & set(plain["flags"])
    assert set() < ours & set(prepared["flags"]) == ours & set(os.environ["XLA_FLAGS"].split())
    for seen in plain, prepared:
        with pytest.raises(ProcessLookupError):
            os.kill(seen["process"], 0)


@pytest.mark.slow
def test_copies_add_up_and_a_failure_comes_back_as_one_line():
    remote = Remote("the game", Setup("two", copies=2))
    remote.load(cases.Steady)
    assert remote.rate(0) == 2 * cases.Steady().rate(0)
    with pytest.raises(InputError, match="did you mean 'xiangqi'"):
        remote.load(contenders.steps("xiangqy", 1).make)
    with pytest.raises(MemoryError):
        remote.load(functools.partial(bytearray, 2**62))
    with pytest.raises(ChildProcessError, match="the game, under two, ended with status 3"):
        remote.load(functools.partial(os._exit, 3))
    remote.close()
