import ast
import re
import subprocess
import sys
from pathlib import Path

from plyzero import kits

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/plyzero"
# fmt: off
LAYERS = ["common", "kits", "runtime", "networks", "search", "store", "agents", "arena",
          "algorithms", "training", "analysis", "exporting", "sweeps", "serve", "benchmarks",
          "cli"]
# fmt: on


def trees(place):
    """The modules of a package, or the one module of that name."""
    files = [*place.rglob("*.py"), *place.parent.glob(f"{place.name}.py")]
    return [(file, ast.parse(file.read_text(encoding="utf-8"))) for file in files]


def imports(place):
    for file, tree in trees(place):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


def imports_of(place, packages):
    prefixes = tuple(f"{package}." for package in packages)
    return [(file, name) for file, name in imports(place) if f"{name}.".startswith(prefixes)]


def test_the_games_stand_alone():
    assert imports_of(ROOT / "envs_jax", ["jax"])
    assert not imports_of(ROOT / "envs_jax", ["plyzero", "flax", "optax", "mctx", "experiments"])


def test_the_games_have_the_same_files_and_so_do_their_kits():
    for game in kits.SHIPPED:
        found = {file.stem for file in (ROOT / "envs_jax" / game).iterdir()}
        assert found >= {"env", "state", "rules", "observation", "notation", "render"}
        found = {file.stem for file in (PACKAGE / game).iterdir()}
        assert found >= {"kit", "players", "commands", "page", "tools", "presets", "weights"}


def test_each_layer_imports_only_those_before_it():
    parts = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("[!_]*.py")}
    assert {part.removesuffix(".py") for part in parts} <= {*LAYERS, *kits.SHIPPED}
    for number, layer in enumerate(LAYERS):
        later = [f"plyzero.{name}" for name in LAYERS[number + 1 :]]
        assert not imports_of(PACKAGE / layer, [*later, "experiments"])


def test_generic_code_imports_no_kit_or_game_and_no_kit_another():
    for part in *LAYERS, *kits.SHIPPED:
        others = [game for game in kits.SHIPPED if game != part]
        packages = [f"{top}.{game}" for top in ("plyzero", "envs_jax") for game in others]
        assert not imports_of(PACKAGE / part, packages)


def test_generic_code_singles_out_no_game_by_its_name():
    name = re.compile(rf"((plyzero|envs_jax)\.)?({'|'.join(kits.SHIPPED)})([-.:]\S*)?")
    found = {
        (file.relative_to(PACKAGE).parts[0], node.value)
        for layer in LAYERS
        if layer != "kits"
        for file, tree in trees(PACKAGE / layer)
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and name.fullmatch(str(node.value))
    }
    assert found <= {("benchmarks", "xiangqi")}  # OpenSpiel's game of that name is a peer.


def test_the_help_loads_no_game_and_importing_makes_no_device_array():
    code = (
        "import sys, jax, plyzero.cli\n"
        "plyzero.cli.main(['--help'])\n"
        "games = [f'envs_jax.{game}' for game in plyzero.kits.SHIPPED]\n"
        "assert not {'flax', *games} & sys.modules.keys()\n"
        "assert plyzero.cli.main(['yuxi', 'check']) == 0 and 'flax' not in sys.modules\n"
        "list(map(__import__, games))\n"
        "for package in plyzero, *(getattr(plyzero, game) for game in plyzero.kits.SHIPPED):\n"
        "    assert all(getattr(package, name) for name in package.__all__)\n"
        "assert not jax.live_arrays()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
