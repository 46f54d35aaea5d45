"""What must not grow, or shrink, without end."""

import numpy as np
import pytest

import plyzero
from plyzero.store import logs
from plyzero.store.runs import RunFolder
from plyzero.training import learner
from tests.plyzero.training.quick import GAME, QUIET, train


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
@pytest.mark.parametrize("family", ["tactics", "xiangqi", "yuxi", "any other"])
def test_the_rate_decays_as_it_was_tuned_to_and_then_stays_at_a_tenth(family, platform):
    options = plyzero.preset(family, platform).learner
    updates = np.array([1, 9, 300, 10_000]) * options.decay_updates
    shares = learner.learning_rate(options, updates) / options.learning_rate
    np.testing.assert_allclose(shares, [1 / 2, 0.1, 0.1, 0.1], rtol=1e-5)


def test_a_run_thins_its_history_and_reads_its_log_once(tmp_path, quick, monkeypatch):
    reads, sort_out = [], logs._sort_out
    monkeypatch.setattr(logs, "_sort_out", lambda file: reads.append(file) or sort_out(file))
    config = [QUIET, {"evaluation": {"every": 1, "history": 4}}]
    kept = RunFolder(train(GAME, config=config, steps=12, out=tmp_path)).history_steps()
    assert (len(kept), kept[0], kept[-1], len(reads)) == (4, 0, 12, 1)


@pytest.mark.parametrize("spared", [0, 100])
def test_the_history_stays_even_and_what_the_first_release_stored_stays_whole(
    tmp_path, monkeypatch, spared
):
    monkeypatch.setattr(RunFolder, "manifest", lambda run: {"history_whole_until": spared})
    run = RunFolder(tmp_path)
    (tmp_path / "history").mkdir()
    for step in range(401):
        run.history_file(step).touch()
        run.thin_history(step, 16)
    kept = run.history_steps()
    assert kept[: spared + 1] == list(range(spared + 1)) and kept[-1] == 400
    assert len(kept) == spared + 16 and np.diff(kept).max() <= 2 * (400 - spared) / 15
