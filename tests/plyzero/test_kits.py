"""Games and kits that another installed distribution brings."""

import shutil
import sys

import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero import kits
from plyzero.agents import pretrained
from plyzero.cli import main
from plyzero.serve.catalog import Catalog
from plyzero.store.runs import RunFolder
from tests.conftest import ROOT
from tests.toy import TINY

GAME = """
from tests.toy import Pile

class Pebbles(Pile):
    family = "pebbles"
"""
KIT = """
from pathlib import Path
import plyzero

KIT = plyzero.Kit(
    folder=Path(__file__).parent,
    players={"Timid": "pebbles.players:Timid", "absent": "pebbles.absent:Player"},
    commands="pebbles.players:COMMANDS",
    summary="Count pebbles.",
)
"""
PLAYERS = """
import numpy as np
import plyzero

class Timid(plyzero.Agent):
    def __init__(self, takes=1):
        self.takes = takes

    def act(self, env, states, key):
        return np.minimum(np.asarray(states.stones), self.takes) - 1

def count(pebbles: int = 0):
    print(pebbles + 1)

COMMANDS = {"count": count}
"""


def install(folder, name, entry_points, files):
    """Lays out a distribution as pip would."""
    files = {f"{name}/{file}": text for file, text in {"__init__.py": "", **files}.items()}
    files[f"{name}-1.0.dist-info/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    files[f"{name}-1.0.dist-info/entry_points.txt"] = entry_points
    for file, text in files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(text)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the path that holds a sound distribution, `pebbles`, and a broken one."""
    install(
        tmp_path,
        "pebbles",
        "[envs_jax.games]\nPebbles = pebbles.game:Pebbles\nxiangqi = pebbles.game:Pebbles\n"
        "twice = pebbles.game:Pebbles\n[plyzero.kits]\npebbles = pebbles.kit:KIT\n",
        {
            "game.py": GAME,
            "kit.py": KIT,
            "players.py": PLAYERS,
            "presets.toml": "[cpu]\nsearch.sims = 7\n",
        },
    )
    install(
        tmp_path,
        "rubble",
        "[envs_jax.games]\nrubble = rubble.game:Rubble\ntwice = rubble.game:Rubble\n"
        "[plyzero.kits]\nrubble = rubble.game:KIT\ngravel = pebbles.game:Pebbles\n",
        {"game.py": "raise RuntimeError('first line\\nsecond line')"},
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in [name for name in sys.modules if name.split(".")[0] in ("pebbles", "rubble")]:
        del sys.modules[name]


def test_another_package_brings_a_game_with_its_own_player_and_preset(site):
    assert {"pebbles", "xiangqi"} <= set(envs_jax.names()) and "pebbles" in kits.families()
    assert "pebbles" not in sys.modules
    assert plyzero.preset("pebbles", "cpu").search.sims == 7
    assert "pebbles.players" not in sys.modules
    assert plyzero.make_agent("timid:takes=3", "PEBBLES").takes == 3
    assert len(plyzero.match("pebbles", "timid", "random", games=4).games) == 4
    with pytest.raises(InputError, match="did you mean 'timid'"):
        plyzero.make_agent("timd", "pebbles")
    with pytest.raises(InputError, match=r"cannot import pebbles\.absent"):
        plyzero.make_agent("absent", "pebbles")


@pytest.mark.slow
def test_its_run_takes_the_preset_and_resumes_unnamed_until_the_rules_change(site, monkeypatch):
    config = {name: table for name, table in TINY.items() if name != "search"}
    run = plyzero.train(
        "pebbles", config=[config, {"evaluation.games": 0}], steps=1, out=site / "run"
    )
    assert RunFolder(run.path).manifest()["config"]["search"]["sims"] == 7
    assert len(plyzero.train(resume=run.path, steps=1).metrics()) == 2
    monkeypatch.setattr(type(envs_jax.make("pebbles")), "opening_moves", 2)
    with pytest.raises(InputError, match="opening_moves"):
        plyzero.train(resume=run.path, steps=1)


def test_another_package_brings_commands_and_weights(site, capsys):
    assert main(["pebbles", "count", "--pebbles", "4"]) == 0
    assert capsys.readouterr().out == "5\n"
    assert not pretrained.ships_for("pebbles")
    (weights := site / "pebbles/weights").mkdir()
    for name in "pebbles-1x1", "pebbles-9x9", "others-1x1":
        shutil.copy(ROOT / "tests/stored/run-v1/agent.safetensors", weights / f"{name}.safetensors")
    assert pretrained.locate("pretrained", envs_jax.make("pebbles")).stem == "pebbles-1x1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("match rubble random random", "game 'rubble' of the package rubble (rubble.game:Rubble)"),
        ("rubble anything", "RuntimeError: first line second line"),
        ("gravel anything", "is not a plyzero.Kit"),
        ("match twice random random", "each register the game 'twice'"),
    ],
)
def test_a_broken_entry_point_gets_one_line(site, capsys, arguments, message):
    assert main(arguments.split()) == 2
    error = capsys.readouterr().err
    assert error.count("\n") == 1 and message in error


def test_another_package_breaks_and_replaces_no_other_game(site, capsys, caplog):
    assert main(["--help"]) == 0
    listed = capsys.readouterr().out
    assert "Count pebbles." in listed and "yuxi" in listed and "rubble" not in listed
    assert [line.split(":")[1] for line in caplog.messages] == [
        " leaving out gravel",
        " leaving out rubble",
    ]
    assert list(Catalog().pages) == ["tactics", "xiangqi", "yuxi"]
    assert envs_jax.make("xiangqi").family == "xiangqi"
