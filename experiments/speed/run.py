"""Measures the speeds of docs/results.md, and writes them into it. Use a quiet machine.

`python -m experiments.speed.run --python OTHER/bin/python --baseline CHECKOUT`
"""

import hashlib
import shutil
import sys
from pathlib import Path

import tyro

from envs_jax.inputs import InputError, suggest
from experiments import tables
from experiments.recording import record
from experiments.speed.parts import PARTS, ROOT, Options
from experiments.tables import speed
from experiments.tables.cells import read
from plyzero import runtime

RESULTS = Path(__file__).with_name("results.json")


def main(
    parts: tuple[str, ...] = tuple(PARTS),
    /,
    games: tuple[str, ...] = (),
    python: Path | None = None,
    baseline: Path | None = None,
    rounds: int | None = None,
    compile_only: bool = False,
    again: bool = False,
    out: Path = RESULTS,
    pages: tuple[Path, ...] = tables.PAGES,
) -> None:
    """Measures what has not yet been measured on this source code, and fills in the pages.

    Args:
      parts: Any of steps, share, interpreter, start, recipe, match, tree and readers.
      games: Other games for share, interpreter and start.
      python: For interpreter: a Python that has this project's dependencies and another jax.
      baseline: For start: another checkout of this project.
      rounds: In place of each part's own number, at least 2.
      compile_only: Only fill the compilation cache, which needs no quiet machine.
      again: Also measure what is already in the results.
      out: The file of results.
      pages: The pages whose tables are filled in.
    """
    python, baseline = (path and path.absolute() for path in (python, baseline))
    out = out.absolute()
    options = Options(games, python, baseline, rounds, compile_only)
    _check(parts, options)
    for part in parts:
        sources = {"source": fingerprint(ROOT)}
        if baseline and part == "start":
            sources["baseline"] = fingerprint(baseline)
        for entry in PARTS[part](options):
            name = f"{part}: {entry.name}"
            if not again and sources.items() <= read(out).get(name, {}).items():
                print(f"{name} is already measured", file=sys.stderr)
            elif figures := entry.measure():
                record(out, name, figures | sources)
        if not compile_only:
            tables.update(pages, lambda name: read(out if name == speed.FILE else name))


def fingerprint(checkout: Path) -> str:
    """Tells apart two states of a checkout's source code and presets."""
    digest = hashlib.sha256()
    for folder in "src", "envs_jax":
        for file in sorted((checkout / folder).rglob("*")):
            if file.suffix in (".py", ".toml"):
                digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def _check(parts: tuple[str, ...], options: Options) -> None:
    for part in parts:
        if part not in PARTS:
            raise InputError(f"unknown part {part!r}; {suggest(part, PARTS)}")
    if "interpreter" in parts and not (options.python and shutil.which(options.python)):
        raise InputError("the part interpreter needs --python, the path of another Python")
    # Python would otherwise fall back on the installed code, and time it against itself.
    if "start" in parts and not (options.baseline and (options.baseline / "src/plyzero").is_dir()):
        raise InputError("the part start needs --baseline, another checkout of this project")
    if options.rounds is not None and options.rounds < 2:
        raise InputError("an interval needs at least 2 rounds")


if __name__ == "__main__":
    runtime.prepare()
    try:
        tyro.cli(main)
    except (InputError, ChildProcessError) as error:
        sys.exit(str(error))
