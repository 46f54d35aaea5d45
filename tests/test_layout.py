import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ["traces", "networks", "search", "store", "training", "agents", "arena", "opponents"]
LAYERS += [
    "launch",
    "resuming",
    "api",
    "comparing",
    "sweeps",
    "serve",
    "designer",
    "benchmarks",
    "cli",
]


def imports(folder):
    for file in [*folder.rglob("*.py"), *folder.parent.glob(f"{folder.name}.py")]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


def test_the_games_stand_alone():
    found = {name.split(".")[0] for _, name in imports(ROOT / "envs_jax")}
    assert "jax" in found
    assert not found & {"plyzero", "flax", "optax", "mctx", "experiments"}


def test_the_games_have_the_same_files():
    for game in "tactics", "xiangqi", "yuxi":
        found = {file.stem for file in (ROOT / "envs_jax" / game).glob("*.py")}
        assert found >= {"env", "state", "rules", "observation", "notation", "render"}


def test_each_package_imports_only_those_before_it():
    for number, layer in enumerate(LAYERS):
        later = (*(f"plyzero.{name}." for name in LAYERS[number + 1 :]), "experiments")
        found = list(imports(ROOT / "src/plyzero" / layer))
        assert found and not [(file, name) for file, name in found if f"{name}.".startswith(later)]


def test_importing_makes_no_device_array_and_every_public_name_exists():
    code = (
        "import jax, envs_jax.tactics, envs_jax.xiangqi, envs_jax.yuxi\n"
        "from plyzero import *\n"
        "assert not jax.live_arrays()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
