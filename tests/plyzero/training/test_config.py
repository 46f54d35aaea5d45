import re

import pytest

import plyzero
from envs_jax import InputError
from plyzero.training.config import TrainConfig, configure
from tests.conftest import ROOT

TEXT = '# Réglages\n[search]\nsims = 4\nrule = "puct"\n\n[learner]\nlearning_rate = 1\n'


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n").upper().encode(),
        TEXT.replace("learning_rate", "learning-rate").replace("4", "4.0").encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, data):
    (tmp_path / "a.toml").write_bytes(data)
    config = configure(TrainConfig(), tmp_path / "a.toml")
    assert (config.search.sims, config.search.rule, config.learner.learning_rate) == (
        4,
        "puct",
        1.0,
    )
    assert config.learner.batch == TrainConfig().learner.batch


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[search]\nsim = 4", "unknown option 'search.sim'; did you mean 'search.sims'?"),
        ("channels = 4", "did you mean 'network.channels'?"),
        ("[serch]\nsims = 4", "unknown option 'serch'; did you mean"),
        ("search = 4", "search is a table of options"),
        ("search.sims = 1.5", "search.sims must be a whole number, not 1.5"),
        ("search.sims = true", "search.sims must be a whole number, not True"),
        ("search.rule = 'gumble'", "did you mean 'gumbel'?"),
        ("learner.batch = 0", "learner.batch must be from 1"),
        ("learner.learning_rate = nan", "must be a number"),
        ("search.sims = ", "not valid TOML"),
    ],
)
def test_mistakes_name_the_file_and_option(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=f"a.toml: .*{re.escape(message)}"):
        configure(TrainConfig(), tmp_path / "a.toml")


def test_the_winner_of_an_old_sweep_takes_no_newer_option_from_the_preset():
    base, winner = plyzero.preset("tactics", "cpu"), ROOT / "tests/stored/study-v1/best.toml"
    assert base.network.pointwise and base.learner.window < 1
    assert configure(base, winner) == configure(TrainConfig(), winner)
    assert configure(TrainConfig(), base.table()) == configure(base, base.table()) == base


@pytest.mark.parametrize("family", ["tactics", "xiangqi", "yuxi", "any other"])
def test_presets_follow_the_device(family):
    assert plyzero.preset(family, "cpu").selfplay.games <= 256
    assert plyzero.preset(family, "gpu") == plyzero.preset(family, "tpu")
    assert plyzero.preset(family, "gpu").selfplay.games >= 1000


@pytest.mark.parametrize(
    "changes",
    [
        {"learner.reuse": 1e12},
        {"learner.reuse": 1e308},
        {"dataset.updates": 10**9},
        {"selfplay.chunk": 10**9},
    ],
)
def test_a_step_that_would_never_end_is_refused(changes):
    with pytest.raises(InputError, match=f"{next(iter(changes))} .* a step, and the limit is"):
        algorithm = plyzero.Imitation() if "dataset.updates" in changes else plyzero.AlphaZero()
        configure(TrainConfig(algorithm=algorithm), changes).check(1)
