import dataclasses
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
from tests.conftest import ROOT

papers = pytest.mark.parametrize(
    "paper", [kimura.PAPER, cuhk.PAPER, netease.PAPER], ids=lambda p: p.folder.name
)


@papers
def test_every_option_is_pinned(paper):
    def names(table):
        return {key: names(v) if isinstance(v, dict) else None for key, v in table.items()}

    pinned = read_toml(paper.folder / "options.toml")
    assert names(pinned) == names(dataclasses.asdict(plyzero.TrainConfig()))


def test_a_verdict_needs_the_whole_interval():
    verdicts = [reporting.verdict({"low": 0.4, "high": 0.6}, mark) for mark in (0.3, 0.5, 0.7)]
    assert [re.match(r"\w+", v)[0] for v in verdicts] == ["Reproduced", "Not", "Contradicted"]


def test_published_figures_are_not_given_new_weights_and_toys_do_not_ship(tmp_path, monkeypatch):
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
    assert "Verdict" in committed[-1]
