import os

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import envs_jax
from envs_jax import Observation
from plyzero.runtime import traces
from plyzero.search import SearchConfig
from tests.toy import Pile


@pytest.fixture
def run(tmp_path):
    """Runs a function as a new command would, and says whether Python had to trace it."""
    traces.keep_in(tmp_path)

    def command(config, env, numbers, **options):
        traced = []

        def program(config, env, numbers):
            traced.append(True)
            return {"seen": Observation(numbers * config.sims, numbers[0]), "n": [numbers.sum()]}

        kept = jax.jit(traces.kept(program, static=1, **options), static_argnums=0)
        return kept(config, env, numbers), bool(traced)

    yield command
    traces.keep_in(None)


USUAL = SearchConfig(sims=3), envs_jax.make("xiangqi"), np.arange(2)


def test_a_second_command_gets_the_same_result_without_tracing(run):
    (first, traced), (second, traced_again) = run(*USUAL), run(*USUAL)
    assert traced and not traced_again
    assert jax.tree.structure(first) == jax.tree.structure(second)
    assert second["seen"].planes.tolist() == [0, 3] and second["seen"].items is None


def test_whatever_could_change_the_trace_is_traced_again(run, tmp_path, monkeypatch):
    config, env, numbers = USUAL
    run(*USUAL)
    assert run(SearchConfig(sims=4), env, numbers)[0]["seen"].planes.tolist() == [0, 4]
    assert run(config, envs_jax.make("xiangqi", repetition=False), numbers)[1]
    assert run(config, env, jnp.zeros(2))[1]
    assert run(*USUAL, depends_on=1)[1]
    (edited := tmp_path / "package").mkdir()
    (edited / "rules.py").write_text("KOMI = 7")
    monkeypatch.setattr(traces, "_PACKAGES", (*traces._PACKAGES, edited))
    traces.keep_in(tmp_path)
    assert run(*USUAL)[1]


def test_nothing_of_a_users_own_is_kept(run, tmp_path):
    config, _, numbers = USUAL
    run(config, Pile(), numbers)
    run(*USUAL, depends_on=lambda: None)
    assert not list(tmp_path.iterdir())


def test_a_damaged_trace_is_made_again(run, tmp_path):
    run(*USUAL)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert [run(*USUAL)[1] for _ in range(2)] == [True, False]


def test_the_oldest_traces_go_when_there_are_too_many_bytes(run, tmp_path, monkeypatch):
    (old := tmp_path / "old").write_bytes(bytes(10**5))
    os.utime(old, (0, 0))
    monkeypatch.setattr(traces, "_MOST_BYTES", 10**5)
    assert [run(*USUAL)[1] for _ in range(2)] == [True, False] and not old.exists()
