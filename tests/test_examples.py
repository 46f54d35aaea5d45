"""Follows each page of the manual from top to bottom, on shortened budgets."""

import functools
import io
import re
import shutil
import subprocess
import sys
import tomllib
from unittest import mock

import nbclient
import nbformat
import pytest
import uvicorn

import envs_jax
import plyzero
from envs_jax.registry import import_named
from envs_jax.xiangqi import records
from plyzero.cli import dispatch, main
from plyzero.sweeps.plan import read_plan
from plyzero.training import launch
from plyzero.training.config import configure
from tests.conftest import ROOT
from tests.envs_jax.tactics import boards
from tests.plyzero.sweeps.conftest import here  # noqa: F401
from tests.plyzero.test_kits import install
from tests.plyzero.training.quick import arrays
from tests.test_docs import PAGES
from tests.toy import TINY

DOCS = ROOT / "docs"
START = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C5C1/9/RNBAKABNR w - - 0 1"
SMALL = TINY | {"evaluation": {"games": 0}, "dataset": {"updates": 2, "validation": 16}}
SHORTER = {
    r"--minutes \d+": "--steps 1",
    r"--steps (\d+)0\b": r"--steps \1",
    r"minutes=\d+": "steps=1",
    r"seeds = 3\nminutes = \d+": "seeds = 2\nminutes = 0.001",
    r'(name = "UCT")': r"games = 2\nchecks = 1\n\1",
    r"work = \S+": "work = 1000\nseeds = 1\njudge = { games = 2, checks = 1 }\n"
    "final = { settings = 1, seeds = 1, base = false, test_games = 0 }",
    r"(--games |games=)\d+": r"\g<1>2",
    r'(sims=|"sims": )\d+': r"\g<1>4",
    r"movetime=\d+": "nodes=2",
}
# What each command gets at its end, where the last of two like flags counts.
BUDGETS = {
    "match": "--games 2",
    "exploit": "--games 4",
    "bench": "--measures steps --batches 8 --rounds 2 --no-peers",
    "play": "--port 0",
    "mahjong rates": "--games 4",
    "tactics problems": "--games 1 --maps maps",
    "yuxi balance": "--scale 0.002 --out runs/report",
    "yuxi adapt": "--set selfplay.games=8 --set selfplay.chunk=4 --set evaluation.games=0",
}


def blocks(page, *kinds):
    return re.findall(rf"```({'|'.join(kinds)})\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def saved(page):
    """The files that a page tells its reader to save, by their text."""
    told = r"Save this as\s+`(\S+)`[^`]*```\w+\n(.*?)```"
    return {code: name for name, code in re.findall(told, page.read_text("utf-8"), re.DOTALL)}


def shortened(code):
    for long, short in SHORTER.items():
        code = re.sub(long, short, code)
    return code


def words(line):
    """The arguments of a command, as a shell would hand them over."""
    listed = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"], text=True)
    return listed.split("\0")[:-1]


def commands(script):
    """Installing is tested apart, and so are the scripts in experiments/."""
    demo = re.search(r"\ndemo:.*\n\t\$\(BIN\)/(.*)", (ROOT / "Makefile").read_text())[1]
    script = re.sub(r"(?m)^make demo\b", demo, script.replace("\\\n", " "))
    script = script.replace(".venv/bin/plyzero", "plyzero")
    lines = [re.sub(r" +[#>] .*", "", line) for line in script.splitlines()]
    return [line for line in lines if line.startswith(("plyzero ", "cp "))]


def follow(line):
    if line.startswith("cp "):
        subprocess.run(line, shell=True, check=True)
        return
    arguments = words(shortened(line))[1:]
    for command, budget in BUDGETS.items():
        arguments += budget.split() * line.startswith(f"plyzero {command}")
    if arguments[0] == "train" and "--steps" not in arguments:
        arguments += ["--steps", "1"]
    if arguments[:2] == ["yuxi", "balance"]:
        shutil.rmtree("runs/report", ignore_errors=True)
    sys.stdin = io.TextIOWrapper(io.BytesIO(b"ucci\nquit\n"))
    assert main(arguments) == 0, line


def follow_page(page, folder, stop=None):
    """Saves, runs and types what the page says, up to the block numbered `stop`."""
    names, files = {"__name__": __name__}, saved(page)
    for kind, code in blocks(page, "python", "sh", "toml")[:stop]:
        if code in files:
            (folder / files[code]).write_text(shortened(code), "utf-8")
        elif kind == "sh":
            list(map(follow, commands(code)))
        elif kind == "python":
            exec(shortened(code), names)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A folder with the files that the manual takes a reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", sys.stdin)
    monkeypatch.setattr(launch, "preset", lambda *named: configure(plyzero.preset(*named), SMALL))
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:/usr/games:/usr/bin:/bin")
    for folder in "envs_jax/yuxi/data", "examples", "experiments/sweeps":
        shutil.copytree(ROOT / folder, folder)
    games = [
        records.to_pgn(records.Record(START, (first, "h9g7", "h0g2"), "1-0", {}))
        for first in (f"{file}3{file}4" for file in "acegi")
    ]
    files = dict.fromkeys(["my.tbsmap", "duel.tbsmap", "maps/duel.tbsmap"], boards.DUEL)
    for name in "games", "records/a", "archives/a", "old/a", "more/a":
        files[f"{name}.pgn"] = "\n".join(games)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    return tmp_path


EARLIER_RUNS = {"play": "runs/xiangqi", "xiangqi-engines": "runs/a"}
FOLLOWED = [
    page
    for page in PAGES
    if page.stem not in ("clusters", "packaging")
    and (blocks(page, "python") or any(commands(code) for _, code in blocks(page, "sh")))
]


# The other pages compile more. The worked algorithm has a test of its own.
SAMPLE = {"own-game", "tactics", "xiangqi", "xiangqi-records"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [pytest.param(p, marks=[pytest.mark.exhaustive] * (p.stem not in SAMPLE)) for p in FOLLOWED],
    ids=lambda page: page.stem,
)
def test_a_reader_can_follow_the_page(page, reader, request):
    if page.stem == "xiangqi-engines":
        request.getfixturevalue("fairy_stockfish")
    if page.stem in ("own-algorithm", "ablations"):
        request.getfixturevalue("here")
    if run := EARLIER_RUNS.get(page.stem):
        (reader / run).mkdir(parents=True)
        shutil.copy(ROOT / "tests/stored/agent-v1-xiangqi.safetensors", f"{run}/agent.safetensors")
    follow_page(page, reader)


@pytest.mark.slow
@pytest.mark.usefixtures("here")
def test_the_worked_algorithm_trains_resumes_exactly_and_is_swept(reader):
    follow_page(DOCS / "own-algorithm.md", reader, stop=-1)  # The last block has a network.
    straight, stopped = (plyzero.Run(reader / "runs" / name) for name in ("straight", "stopped"))
    assert [entry["step"] for entry in stopped.metrics()] == [1, 2, 3, 4]
    assert stopped.metrics()[-1]["loss_entropy"] < 0
    one, other = arrays(straight), arrays(stopped)
    assert all(one[name].tobytes() == other[name].tobytes() for name in one)
    best = tomllib.loads((reader / "runs/ppo/best.toml").read_text("utf-8"))
    assert best["algorithm"]["entropy"] in (0.005, 0.05)


def test_the_worked_algorithm_is_shown_whole():
    (_, shown), *_ = blocks(DOCS / "own-algorithm.md", "python")
    assert shown == (ROOT / "examples/ppo.py").read_text("utf-8")


def test_the_package_of_the_manual_brings_its_game_and_its_player(tmp_path, monkeypatch):
    ((_, project),) = blocks(DOCS / "packaging.md", "toml")
    entry_points = re.sub(r'project\.entry-points\.|"', "", project)
    (rules,), (kit,) = saved(DOCS / "own-game.md"), saved(DOCS / "packaging.md")
    files = {
        "gomoku.py": rules.replace("    num_actions", '    family = "gomoku"\n    num_actions'),
        "kit.py": kit,
        "players.py": "import plyzero\nclass Cautious(plyzero.Agent):\n    act = None",
    }
    install(tmp_path, "stones", entry_points, files)
    monkeypatch.syspath_prepend(tmp_path)
    assert envs_jax.make("gomoku").num_actions == 81
    assert type(plyzero.make_agent("cautious", "gomoku")).__name__ == "Cautious"


def test_every_command_in_the_manual_is_understood(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    called = []

    def stand_in(command):
        return functools.wraps(command)(lambda *_, **__: called.append(command))

    def stand_ins(location):
        found = import_named(location)
        if callable(found):
            return stand_in(found)
        return {word: stand_in(command) for word, command in found.items()}

    lines = [line for page in PAGES for _, code in blocks(page, "sh") for line in commands(code)]
    lines = [words(line)[1:] for line in lines if line.startswith("plyzero ")]
    monkeypatch.setattr(dispatch, "import_named", stand_ins)
    assert [line for line in lines if main(line) != 0] == []
    assert len(called) == len(lines) > 35


def test_the_commands_for_clusters_reach_the_trainer(monkeypatch):
    monkeypatch.setattr(plyzero, "connect", connect := mock.Mock())
    monkeypatch.setattr(plyzero, "train", functools.wraps(plyzero.train)(train := mock.Mock()))
    for line in re.findall(
        r'plyzero (train xiangqi[^"\n]*)', (DOCS / "clusters.md").read_text("utf-8")
    ):
        assert main(line.split()) == 0
    assert train.call_count == 5
    assert {call.args for call in connect.call_args_list} == {
        ("host0:7000", 2, 0),
        ("host0:7000", 2, 1),
        ("auto", None, None),
    }


def test_the_sweep_file_of_the_manual_is_read(tmp_path):
    tables = [
        code for name in ("sweeps", "clusters") for _, code in blocks(DOCS / f"{name}.md", "toml")
    ]
    (tmp_path / "sweep.toml").write_text("\n".join(tables), "utf-8")
    plan = read_plan(tmp_path / "sweep.toml")
    assert len(plan.space) == 3 and plan.slurm["partition"] == "gpu"


@pytest.mark.exhaustive
def test_the_quick_start_runs(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/quick-start.ipynb", 4)
    for cell in notebook.cells:
        cell.source = shortened(cell.source).replace("config=options", f"config={SMALL}")
    ran = nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {
        kind for c in ran.cells for out in c.get("outputs", []) for kind in out.get("data", {})
    }
    assert {"image/svg+xml", "image/png"} <= shown
