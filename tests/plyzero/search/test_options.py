import dataclasses

import jax
import pytest

from envs_jax import InputError
from plyzero import Puct, TrainConfig, preset
from plyzero.search import SearchConfig
from plyzero.training.config import refuse_unused
from tests.envs_jax.chancy import FairGuess
from tests.toy import Pile


@pytest.mark.parametrize("worlds", [None, 2, 4, 6])
def test_more_simulations_never_try_fewer_root_actions(worlds):
    tried = [SearchConfig(n, worlds=worlds).selection(FairGuess()).considered for n in range(600)]
    assert tried == sorted(tried) and tried[-1] == 16
    if worlds is None:
        assert [tried[sims] for sims in (4, 8, 16, 32, 64, 128)] == [2, 4, 4, 4, 4, 8]


@pytest.mark.parametrize(
    ("platform", "game", "options", "loop"),
    [
        ("cpu", Pile, {"sims": 8}, "lean"),
        ("gpu", Pile, {"sims": 64}, "mctx"),
        ("gpu", Pile, {"sims": 128}, "lean"),
        ("gpu", FairGuess, {"sims": 128}, "mctx"),  # four shallow trees
        ("gpu", Pile, {"sims": 800, "loop": "mctx"}, "mctx"),
    ],
)
def test_an_accelerator_keeps_mctx_for_shallow_trees(monkeypatch, platform, game, options, loop):
    monkeypatch.setattr(jax, "default_backend", lambda: platform)
    assert SearchConfig(**options).loop_for(game()) == loop


def test_training_refuses_options_of_another_rule(tmp_path):
    base, file = preset("tactics", "cpu"), tmp_path / "tuned.toml"
    file.write_text("[search]\nexploration = 2\n")
    with pytest.raises(InputError, match=r"tuned\.toml: exploration is an option of puct"):
        refuse_unused(base, [file, {"search.sims": 4}])
    with pytest.raises(InputError, match="value_scale is an option of gumbel"):
        refuse_unused(base, {"search.value-scale": 1, "search.rule": "puct"})
    with pytest.raises(InputError, match="beside a selection rule of your own"):
        refuse_unused(base, {"search": {"considered": 4}}, Puct())
    whole = dataclasses.asdict(TrainConfig())
    for fine in file, {"search.considered": 4}, whole, TrainConfig(), None:
        refuse_unused(base, [fine, {"search.rule": "puct"}])
