import json
import shlex
import shutil
from collections import Counter

import numpy as np
import pytest

import plyzero
from envs_jax import InputError
from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.cards import COPY_LIMITS
from envs_jax.yuxi.files import FIRST_EDITION, SHIPPED_CARDS
from experiments.netease import card_files
from plyzero.cli import main
from plyzero.store.agents import read_agent
from plyzero.store.runs import RunFolder
from plyzero.training.launch import Recipe
from plyzero.training.parts import Parts
from plyzero.yuxi.designer import adapting
from plyzero.yuxi.designer.adapting import practice_decks
from tests.conftest import ROOT

QUICK = ["selfplay.games=8", "selfplay.chunk=4", "learner.batch=8"]
QUICK += ["evaluation.games=0", "learner.replay=64"]


def shipped_cards():
    return {card["name"]: card for card in Yuxi("3x3").options()["cards"]}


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
    cards = card_files.write(tmp_path / "cards.toml", shipped_cards())
    for agent in "run-v1", "agent-v1-xiangqi.safetensors":
        with pytest.raises(InputError, match="not yuxi"):
            plyzero.yuxi.adapt(ROOT / "tests/stored" / agent, cards, out=tmp_path / "run")


@pytest.mark.slow
def test_it_goes_on_from_the_weights_with_cards_added_removed_and_reordered(
    tmp_path, capsys, monkeypatch
):
    cards = dict(reversed(shipped_cards().items())) | {"New": {"name": "New", "points": 7}}
    del cards["Plump Cap"]
    file, first = card_files.write(tmp_path / "a.toml", cards), tmp_path / "1"
    options = ["--steps", "1", *(f"--set={option}" for option in QUICK)]
    assert main(["yuxi", "adapt", "pretrained", str(file), "--out", str(first), *options]) == 0
    game = shlex.split(capsys.readouterr().out.partition("plyzero match")[2])
    assert len(Yuxi("3x3", **dict(pair.split("=")[1:] for pair in game)).decks) == 108
    start = read_agent(RunFolder(first).history_file(0)).arrays
    shipped = read_agent(ROOT / "src/plyzero/yuxi/weights/yuxi-3x3.safetensors").arrays
    assert all(np.array_equal(start[name], shipped[name]) for name in shipped)

    assert json.loads((first / "run.json").read_text())["game"] == "yuxi-3x3"

    del cards["Glutton"]
    monkeypatch.setattr(adapting, "train", lambda game, env, **options: Yuxi("3x3", **env))
    env = plyzero.yuxi.adapt(first, card_files.write(file, cards))
    assert (len(env.cards), len(env.decks)) == (242, 54)  # The practice decks are not kept.


@pytest.mark.parametrize(
    ("agent", "changes", "algorithm"),
    [
        ("pretrained", None, plyzero.MirrorDescent),
        ("pretrained", {"learner.batch": 8}, plyzero.MirrorDescent),
        ("pretrained", {"search.sims": 16}, plyzero.AlphaZero),
        (ROOT / "tests/stored/agent-v1-yuxi.safetensors", None, plyzero.AlphaZero),
    ],
)
def test_an_agent_goes_on_by_its_own_algorithm_unless_an_option_asks_for_a_search(
    agent, changes, algorithm, monkeypatch
):
    def configured(game, algorithm, config, init_from, **options):
        parts = Parts(algorithm=plyzero.algorithms.BUILT_IN[algorithm])
        return Recipe(game, {}, config, init_from, parts=parts).config

    monkeypatch.setattr(adapting, "train", configured)
    assert type(plyzero.yuxi.adapt(agent, SHIPPED_CARDS, config=changes).algorithm) is algorithm
    assert type(Recipe("yuxi-3x3", {}, changes, agent).config.algorithm) is algorithm


def test_a_released_run_that_names_no_cards_was_trained_on_the_first_edition(tmp_path, monkeypatch):
    run = shutil.copytree(ROOT / "tests/stored/run-v1", tmp_path / "run")
    shutil.copy(ROOT / "tests/stored/agent-v1-yuxi.safetensors", run / "agent.safetensors")
    yuxi = {"game": "yuxi-3x3", "family": "yuxi", "family_version": 1, "env": {}, "files": {}}
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | yuxi))
    monkeypatch.setattr(adapting, "train", lambda game, env, **options: Yuxi("3x3", **env))
    practised = [
        len(plyzero.yuxi.adapt(run, cards).decks) - 54 for cards in (FIRST_EDITION, SHIPPED_CARDS)
    ]
    assert practised == [0, 54]
