"""The package as it is installed, outside the checkout and with no extras. It needs an index."""

import functools
import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.conftest import ROOT
from tests.toy import TINY

pytestmark = pytest.mark.slow
SETTINGS = [f"--set={group}.{k}={v}" for group, table in TINY.items() for k, v in table.items()]
UV = shutil.which("uv", path=sysconfig.get_path("scripts")) or "uv"
NEEDS = {
    "play": "play",
    "sweep any.toml": "sweep",
    "export xiangqi pretrained --out a.onnx": "onnx",
    "train pgx:connect_four": "pgx",
    "train xiangqi --tensorboard": "tensorboard",
    "tactics problems greedy": "tactics",
    "match tactics-6x6 m-uct random": "tactics",
    "train mahjong": "mahjong",
    "mahjong rates pretrained": "mahjong",
}


def call(folder, *command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, folder)
    for name in "envs_jax", "src":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "tests/toy.py", folder)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@localhost"
    for command in "init", "add .", "commit --no-gpg-sign -m all":
        call(folder, *git, *command.split())
    return folder


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    """Calls a program of a new environment that holds the wheel, as built from the sdist."""
    run = functools.partial(call, home := tmp_path_factory.mktemp("home"))
    run(UV, "build", "--python", sys.executable, source, "--out-dir", "dist")
    run(UV, "venv", "--python", sys.executable, "env")
    run(UV, "pip", "install", "--python", "env", *home.glob("dist/*.whl"))
    return lambda program, *arguments: run(f"env/bin/{program}", *arguments)


def files_of(installed):
    script = "from importlib.metadata import files; print(*files('plyzero'), sep='\\n')"
    names = installed("python", "-c", script).stdout.splitlines()
    return {name for name in names if name.startswith(("plyzero/", "envs_jax/"))}


def test_the_wheel_holds_every_file_of_both_packages(installed, source):
    tracked = call(source, "git", "ls-files", "envs_jax", "src").stdout.splitlines()
    assert files_of(installed) == {name.removeprefix("src/") for name in tracked}


def test_it_trains_a_game(installed, source):
    options = *SETTINGS, "--set=evaluation.games=0", "--steps=1"
    assert "Saved in" in installed("plyzero", "train", f"{source}/toy.py:Pile", *options).stdout


@pytest.mark.exhaustive
@pytest.mark.parametrize("game", ["tactics-6x6", "xiangqi", "yuxi-3x3"])
def test_it_trains_and_plays_the_shipped_agent(installed, game):
    options = *SETTINGS, "--set=evaluation.games=0", "--steps=1", f"--out={game}"
    assert "Saved in" in installed("plyzero", "train", game, *options).stdout
    said = installed(
        "plyzero", "match", game, "pretrained:sims=0", f"./{game}:sims=0", "--games=8", "--json"
    )
    assert json.loads(said.stdout)["score"] > 0.5


def test_every_game_loads_and_a_command_names_the_extra_that_it_lacks(installed):
    script = (
        "import envs_jax, plyzero, plyzero.cli\n"
        "for game in 'tactics-6x6', 'xiangqi', 'yuxi-3x3':\n"
        "    envs_jax.make(game)\n"
        f"assert all(plyzero.cli.main(command.split()) == 2 for command in {list(NEEDS)})"
    )
    lines = installed("python", "-c", script).stderr.splitlines()
    for line, extra in zip(lines, NEEDS.values(), strict=True):
        assert f"plyzero[{extra}]" in line


@pytest.mark.exhaustive
def test_pip_installs_the_same_files_from_a_git_url(installed, source):
    from_wheel = files_of(installed)
    installed("python", "-m", "ensurepip")
    options = "--force-reinstall", "--no-deps", "--no-compile"
    installed("python", "-m", "pip", "install", *options, f"git+{source.as_uri()}")
    assert files_of(installed) == from_wheel
