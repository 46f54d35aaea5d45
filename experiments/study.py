"""What the reproductions share: their folders, their options, and resuming after a stop."""

import dataclasses
import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

import plyzero
from envs_jax import Env, InputError
from experiments.recording import Results, record, recorded
from plyzero import kits
from plyzero.agents import pretrained
from plyzero.agents.specs import AgentLike
from plyzero.algorithms import Algorithm, AlphaZero
from plyzero.store import agents, tensors
from plyzero.store.runs import RunFolder
from plyzero.training.config import configure
from plyzero.training.parts import Parts

# The arguments that the scripts share.
SizeName = Annotated[Literal["smoke", "cpu", "full"], tyro.conf.arg(help="How much to do.")]
Out = Annotated[Path | None, tyro.conf.arg(help="A folder for the runs and the results.")]
Ship = Annotated[bool, tyro.conf.arg(help="Replace the package's weights with these.")]
#: Settings were tried on other seeds.
MATCH_SEED = 1
#: Its starts are kept for the shipped agents, each of which meets them once, when it is finished.
JUDGING_SEED = 31


@dataclasses.dataclass(frozen=True)
class Paper:
    """A folder of `experiments`, with its `options.toml` and its published `results`."""

    folder: Path

    def pinned(
        self, *changes: dict[str, Any], algorithm: Algorithm | None = None
    ) -> plyzero.TrainConfig:
        """The options of `options.toml`, with changes. No preset reaches it, nor its algorithm."""
        base = plyzero.TrainConfig(algorithm=algorithm or AlphaZero())
        return configure(base, self.folder / "options.toml", *changes)

    def study(self, part: str, size: SizeName, out: Path | None) -> "Study":
        """Without `out`, runs go in `runs/PAPER/SIZE`, and `cpu` results are the published ones."""
        folder = out or Path("runs", self.folder.name, size)
        results = self.folder / "results" if out is None and size == "cpu" else folder
        results.mkdir(parents=True, exist_ok=True)
        return Study(results / f"{part}.json", folder / part)

    def results(
        self, rerun: SizeName | None, main: Callable[..., None], *files: str | None
    ) -> Results:
        """For a notebook: the published results, or those that `main` makes at the size `rerun`."""
        if rerun is None:
            return self.read()
        out = Path("runs", self.folder.name, f"{rerun}-again")
        main(rerun, *(None if file is None else Path(file).expanduser() for file in files), out)
        return self.read(out)

    def read(self, out: Path | None = None) -> Results:
        """The results of each part: the published ones, or those in `out`."""
        return {
            file.stem: recorded(file) for file in (out or self.folder / "results").glob("*.json")
        }


@dataclasses.dataclass(frozen=True)
class Study:
    """One part at one size. A result on record, or a step in a run folder, is not made again."""

    results: Path
    runs: Path

    def measure(self, name: str, function: Callable[..., Results], *arguments: object) -> Results:
        """Records what a function returns, with its seconds, unless that is already on record."""
        if name not in recorded(self.results):
            began = time.monotonic()
            measured = function(*arguments)
            record(self.results, name, measured | {"seconds": round(time.monotonic() - began)})
        return recorded(self.results)[name]

    def check_runs(self) -> None:
        """Refuses to put new weights under results that were measured with others."""
        if self.results.exists() and not self.runs.exists():
            raise InputError(
                f"{self.results}: its runs are not in {self.runs}. "
                "Give --out a new folder, or delete that file to replace its results."
            )

    def train(
        self, name: str, env: Env, config: plyzero.TrainConfig, steps: int, **options: Any
    ) -> RunFolder:
        """Trains a run up to `steps`. The options are those of `plyzero.train`."""
        self.check_runs()
        run = RunFolder(self.runs / name)
        if not run.path.exists():
            plyzero.train(env, config=config, steps=steps, out=run, **options)
        elif (left := steps - run.checkpoint_step()) > 0:
            # A run folder does not hold code, so a resumed run is given its parts again.
            parts: dict[str, Any] = {f.name: options.get(f.name) for f in dataclasses.fields(Parts)}
            plyzero.train(env, resume=run, steps=left, **parts)
        return run

    def stage(
        self, name: str, steps: int, prepare: Callable[[], dict[str, Any]], *curves: str
    ) -> RunFolder:
        """Trains one run of a chain, and records its `history`.

        `prepare` returns the other arguments of `train`. It may train the stages before, so it is
        called only while this one is unfinished.
        """
        self.check_runs()
        run = RunFolder(self.runs / name)
        if not run.path.exists() or run.checkpoint_step() < steps:
            self.train(name, steps=steps, seed=0, **prepare())
        self.measure(f"training, {name}", history, run, *curves)
        return run


def play(
    env: Env,
    agent: AgentLike,
    opponent: AgentLike,
    games: int,
    opening_moves: int = 0,
    seed: int = MATCH_SEED,
) -> Results:
    """Plays a match with a seed that is kept for results."""
    match = plyzero.match(env, agent, opponent, games=games, seed=seed, opening_moves=opening_moves)
    return {"seed": seed} | match.to_dict()


judge = functools.partial(play, seed=JUDGING_SEED)


def history(run: plyzero.Run, *names: str) -> Results:
    """What a run cost, and some 50 points of the named metrics of its log."""
    log = run.metrics()
    totals = {name: round(log[-1][name]) for name in ("step", "games", "positions")}
    spent = sum(entry["selfplay_seconds"] + entry["learner_seconds"] for entry in log)
    curves = {}
    for name in names:
        points = [(entry["positions"], entry[name]) for entry in log if name in entry]
        points = points[:: -max(len(points) // 50, 1)][::-1]
        curves[name] = [[x, round(y["score"] if isinstance(y, dict) else y, 4)] for x, y in points]
    return totals | {"training_seconds": round(spent), "curves": curves}


def check_shipping(size: SizeName, ship: bool) -> None:
    """Keeps a toy network from replacing a shipped one."""
    if ship and size == "smoke":
        raise InputError("the smoke size makes nothing worth shipping; leave out --ship")


def command(main: Callable[..., None]) -> None:
    """Runs a script's `main` with the command line's arguments."""
    plyzero.prepare()
    try:
        tyro.cli(main)
    except InputError as error:
        sys.exit(f"error: {error}")


def ship(run: RunFolder, env: Env, **search: object) -> None:
    """Makes a run's agent the package's `pretrained` one, with these options of search changed."""
    arrays, header = tensors.load(run.agent_file, "agent", agents.FORMAT_VERSION)
    header["search"] |= search
    folder = kits.weights_folder(env.family)
    assert folder is not None, f"{env.family} has no kit"
    file = folder / pretrained.file_name(env)
    tensors.save(file, "agent", agents.FORMAT_VERSION, arrays, header)
