import json
import shlex
from collections import Counter

import numpy as np
import pytest

import plyzero
from envs_jax import InputError
from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.cards import COPY_LIMITS
from experiments.netease import card_files
from plyzero.cli import main
from plyzero.designer.adapting import practice_decks
from plyzero.store.agents import read_agent
from plyzero.store.runs import RunFolder
from tests.conftest import ROOT

QUICK = ["selfplay.games=8", "selfplay.chunk=4", "search.sims=2", "learner.batch=8"]
QUICK += ["evaluation.games=0", "learner.replay=64"]


@pytest.mark.parametrize("count", [1, 20, 243])
def test_practice_decks_are_legal_and_hold_every_changed_card(count):
    env = Yuxi("3x3")
    twins = practice_decks(env.decks, env.cards, {card.name for card in env.cards[:count]})
    assert len(twins) == len(env.decks) and {n for t in twins for n in t.cards} >= {*range(count)}
    for twin in twins:
        assert len(twin.cards) == 15 and min(twin.cards) < count
        assert all(k <= COPY_LIMITS[env.cards[n].rarity] for n, k in Counter(twin.cards).items())
    assert practice_decks(env.decks, env.cards, set()) == []


def test_an_agent_of_another_game_is_refused(tmp_path):
    cards = card_files.write(tmp_path / "cards.toml", card_files.shipped())
    for agent in "run-v1", "agent-v1-xiangqi.safetensors":
        with pytest.raises(InputError, match="not yuxi"):
            plyzero.yuxi.adapt(ROOT / "tests/stored" / agent, cards, out=tmp_path / "run")


@pytest.mark.slow
def test_it_goes_on_from_the_weights_with_cards_added_removed_and_reordered(tmp_path, capsys):
    cards = dict(reversed(card_files.shipped().items())) | {"New": {"name": "New", "points": 7}}
    del cards["Plump Cap"]
    file, first, second = (
        card_files.write(tmp_path / "a.toml", cards),
        tmp_path / "1",
        tmp_path / "2",
    )
    options = ["--steps", "1", *(f"--set={option}" for option in QUICK)]
    assert main(["yuxi", "adapt", "pretrained", str(file), "--out", str(first), *options]) == 0
    game = shlex.split(capsys.readouterr().out.partition("plyzero match")[2])
    assert len(Yuxi("3x3", **dict(pair.split("=")[1:] for pair in game)).decks) == 108
    start = read_agent(RunFolder(first).history_file(0)).arrays
    shipped = read_agent(ROOT / "src/plyzero/pretrained/yuxi-3x3.safetensors").arrays
    assert all(np.array_equal(start[name], shipped[name]) for name in shipped)

    del cards["Glutton"]
    card_files.write(file, cards)
    assert main(["yuxi", "adapt", str(first), str(file), "--out", str(second), *options]) == 0
    sizes = []
    for run in first, second:
        env = Yuxi("3x3", **RunFolder(run).game_options())
        sizes += [(len(env.cards), len(env.decks))]
        assert json.loads((run / "run.json").read_text())["game"] == "yuxi-3x3"
    assert sizes == [(243, 108), (242, 54)]
