import jax
import pytest

import plyzero
from plyzero.training import sizing
from plyzero.training.launch import Recipe
from tests.toy import Pile

PRESET = plyzero.preset("pile", "gpu")


@pytest.fixture
def card(monkeypatch):
    """Stands in for accelerators that have these many bytes each."""

    class Card:
        platform = "gpu"

        def __init__(self, size):
            self.memory_stats = lambda: {"bytes_limit": size}

    def install(*sizes):
        monkeypatch.setattr(jax, "local_devices", lambda: list(map(Card, sizes)))
        monkeypatch.setattr(jax, "device_count", lambda: len(sizes))

    return install


def sized(changes=None, **options):
    return Recipe(Pile(), {}, changes, platform="gpu", **options).config


def test_a_cpu_and_a_roomy_card_get_the_preset_as_it_is(card):
    assert sized() == PRESET
    card(8 * 2**30)
    assert sized() == PRESET


def test_each_device_gets_the_preset_unless_a_trial_has_only_one(card):
    card(*[8 * 2**30] * 3)
    config = sized()
    config.check(3)
    assert config.selfplay.games == 3 * PRESET.selfplay.games
    assert config.updates_per_step == PRESET.updates_per_step
    assert sized(devices=1) == PRESET


def test_the_smallest_card_decides_and_no_more_is_given_up_than_needed(card):
    whole = sizing.memory_estimate(Pile())(PRESET)
    card(2**36, int(whole))
    config = sized()
    assert config.selfplay.games == 2 * PRESET.selfplay.games // 2
    assert config.updates_per_step == PRESET.updates_per_step
    assert config.replay_rows == PRESET.replay_rows


def test_a_larger_network_costs_games_and_a_size_that_was_given_stands(card):
    card(2**30)
    config = sized({"network.channels": 256, "network.blocks": 16, "learner.batch": 1000})
    assert config.selfplay.games < sized().selfplay.games and config.learner.batch == 1000


@pytest.mark.parametrize("family", ["tactics", "xiangqi", "yuxi"])
def test_accelerators_learn_as_the_cpu_does_in_bfloat16(family):
    ours, cpu = plyzero.preset(family, "gpu"), plyzero.preset(family, "cpu")
    assert ours.network.precision == "bfloat16"
    for name in "optimizer", "value_weight", "auxiliary_weight":
        assert getattr(ours.learner, name) == getattr(cpu.learner, name)
