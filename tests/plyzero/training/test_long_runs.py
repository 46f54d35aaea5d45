"""What must not grow, or shrink, without end."""

import numpy as np
import pytest

import plyzero
from plyzero.store import logs
from plyzero.store.runs import RunFolder
from plyzero.training import curves, learner
from plyzero.training.display import summary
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


def test_curves_keep_few_points_from_the_first_step_to_the_last():
    drawn = curves.Curves({"step": step, "loss_value": 1 / step} for step in range(1, 20_000))
    steps = [step for step, _ in drawn.series["loss_value"].points]
    assert (steps[0], steps[-1]) == (1, 19_999) and len(set(np.diff(steps[:-1]))) == 1
    assert curves.MOST_POINTS / 2 <= len(steps) <= curves.MOST_POINTS


@pytest.mark.parametrize(("reward", "shown"), [(0, "score against: a 50%"), (0.33, "a +0.33")])
def test_returns_are_shown_where_they_say_more_than_scores(reward, shown, monkeypatch):
    result = {"score": 0.5, "low": 0.4, "high": 0.6}
    returns = {"reward": reward, "reward_low": -1, "reward_high": 1}
    names = "step", "games", "selfplay_seconds", "learner_seconds", "loss_policy", "loss_value"
    entry = dict.fromkeys(names, 1) | {"score_a": result | returns}
    assert summary(entry, 8).endswith(shown)
    monkeypatch.setattr(curves.figures, "png", lambda figure: figure.axes[0])
    axes = curves.Curves([{"step": 0, "score_a": result}, entry]).png()
    assert axes.lines[0].get_ydata()[-1] == (reward or 0.5)
