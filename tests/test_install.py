"""The package as pip installs it, outside the checkout and with no extras. It needs an index."""

import functools
import json
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.toy import TINY

pytestmark = pytest.mark.slow
SETTINGS = [f"--set={group}.{k}={v}" for group, table in TINY.items() for k, v in table.items()]


def call(folder, *command, status=0):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, folder)
    for name in "envs_jax", "src":
        shutil.copytree(ROOT / name, folder / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@localhost"
    for command in "init", "add .", "commit --no-gpg-sign -m all":
        call(folder, *git, *command.split())
    return folder


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    """Calls a program of a new environment that holds the wheel."""
    run = functools.partial(call, home := tmp_path_factory.mktemp("home"))
    run(sys.executable, "-m", "build", source, "--outdir", "dist")
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "--no-compile", *home.glob("dist/*.whl"))
    return lambda program, *arguments, **more: run(f"env/bin/{program}", *arguments, **more)


@pytest.mark.parametrize("game", ["tactics-6x6", "xiangqi", "yuxi-3x3"])
def test_it_trains_and_plays_the_shipped_agent(installed, game):
    options = *SETTINGS, "--set=evaluation.games=0", "--steps=1", f"--out={game}"
    assert "Saved in" in installed("plyzero", "train", game, *options)
    said = installed(
        "plyzero", "match", game, "pretrained:sims=0", f"./{game}:sims=0", "--games=8", "--json"
    )
    assert json.loads(said)["score"] > 0.5


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("play", "play"),
        ("sweep", "sweep any.toml"),
        ("pgx", "train pgx:connect_four"),
        ("tensorboard", "train xiangqi --tensorboard"),
        ("tactics", "tactics problems greedy"),
        ("tactics", "match tactics-6x6 m-uct random"),
    ],
)
def test_a_command_names_the_extra_that_it_lacks(installed, extra, command):
    (line,) = installed("plyzero", *command.split(), status=2).splitlines()
    assert f"plyzero[{extra}]" in line


def test_a_git_url_installs_the_same_files(installed, source):
    script = (
        "from importlib.metadata import files\n"
        "print(sorted((str(f), f.hash.value) for f in files('plyzero')"
        " if f.parts[0] in ('plyzero', 'envs_jax') and f.hash))"
    )
    from_wheel = installed("python", "-c", script)
    installed("pip", "install", "--force-reinstall", "--no-deps", f"git+{source.as_uri()}")
    assert installed("python", "-c", script) == from_wheel
    assert "pretrained/xiangqi" in from_wheel and "static/index.html" in from_wheel
