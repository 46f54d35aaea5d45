import re

import nbclient
import nbformat
import pytest

import plyzero
from envs_jax import InputError
from envs_jax.inputs import read_toml
from experiments import cuhk, kimura, netease, reporting
from experiments.cuhk.player import run as player
from experiments.cuhk.versions import run as versions
from experiments.kimura.best import run as best
from experiments.netease import belief
from experiments.netease import best as yuxi_best
from experiments.study import Study
from plyzero.arena.statistics import Estimate
from plyzero.training.launch import Recipe
from tests.conftest import ROOT

papers = pytest.mark.parametrize(
    "paper", [kimura.PAPER, cuhk.PAPER, netease.PAPER], ids=lambda p: p.folder.name
)


@papers
def test_every_option_is_pinned(paper):
    def names(table):
        return {key: names(v) if isinstance(v, dict) else None for key, v in table.items()}

    pinned = read_toml(paper.folder / "options.toml")
    assert names(pinned) == names(plyzero.TrainConfig().table())


def test_the_talk_trains_by_alphazero_whatever_the_preset_names(tmp_path, monkeypatch):
    (preset := tmp_path / "presets.toml").write_text('algorithm = "imitation"')
    monkeypatch.setattr(plyzero.kits, "presets_file", lambda family: preset)
    assert Recipe("yuxi-3x3", {}).algorithm is plyzero.Imitation
    for changes in netease.PAPER.pinned(), [{}, netease.PAPER.pinned()]:
        assert isinstance(Recipe("yuxi-3x3", {}, changes).config.algorithm, plyzero.AlphaZero)


def test_a_result_is_measured_once(tmp_path):
    study = Study(tmp_path / "results.json", tmp_path)
    found = [study.measure(name, lambda n: {"n": n}, n)["n"] for n, name in enumerate("aba")]
    assert found == [0, 1, 0]


def test_one_seed_gives_no_verdict():
    lead = reporting.over_seeds([0.75], [0.25])
    assert lead.mean == 0.5 and reporting.verdict(lead, 0).startswith("Not shown")


def test_a_verdict_needs_the_whole_interval():
    verdicts = [reporting.verdict(Estimate(0.5, 0.4, 0.6), mark) for mark in (0.3, 0.5, 0.7)]
    assert [re.match(r"\w+", v)[0] for v in verdicts] == ["Reproduced", "Not", "Contradicted"]


def test_published_results_are_not_given_new_weights_and_toys_do_not_ship(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for main in best.main, player.main, versions.main, yuxi_best.main, belief.main:
        with pytest.raises(InputError, match="its runs are not in"):
            main("cpu", ship=True)
        with pytest.raises(InputError, match="leave out --ship"):
            main("smoke", ship=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["kimura", *(pytest.param(n, marks=pytest.mark.exhaustive) for n in ("cuhk", "netease"))],
)
def test_the_notebook_runs_and_shows_the_committed_results(name):
    def tables(notebook):
        shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
        assert sum("image/png" in data for data in shown) >= 2
        return [data["text/markdown"] for data in shown if "text/markdown" in data]

    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    committed = tables(notebook)
    place = {"metadata": {"path": ROOT / "notebooks"}}
    assert tables(nbclient.NotebookClient(notebook, resources=place).execute()) == committed
    assert any("| Verdict |" in table for table in committed)
