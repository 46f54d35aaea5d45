"""The tables of speed and memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from experiments.tables.cells import Read, Results, Rows, interval, named, percent
from plyzero.arena.statistics import geometric_mean

#: The file that `experiments.speed.run` writes.
FILE = "speed/results.json"
#: The entry, our game and the peer.
_STEP_PAIRS = (
    ("chess", "xiangqi", "Pgx `chess`"),
    ("chess", "xiangqi", "OpenSpiel `xiangqi`"),
    ("go", "tactics-8x8", "Pgx `go_9x9`"),
    ("go", "yuxi-4x4", "Pgx `go_9x9`"),
)


def steps(read: Read) -> Rows:
    yield "Game", "Peer", "Our steps a second", "The peer's", "Ratio", "Rounds"
    for game, peer, ours, theirs in _pairs(read):
        yield game, peer, _rate(ours), _rate(theirs), _times(ours, theirs), len(ours["rates"])


def share(read: Read) -> Rows:
    yield "Game", "Self-play", "Network alone", "Share", "Rounds"
    for game, playing, alone in _duels(read, "share", "self-play", "network"):
        ratio = percent(_over(playing, alone), 0)
        yield game, _rate(playing), _rate(alone), ratio, len(alone["rates"])


def recipe(read: Read) -> Rows:
    yield "Game", "Measure", "Ours", "Stock mctx", "Ratio"
    for game, ours, plain in _duels(read, "recipe", "ours", "plain"):
        measure = f"Positions a second, in {len(ours['rates'])} rounds"
        yield game, measure, _rate(ours), _rate(plain), _times(ours, plain)
    for game, sizes in named(read(FILE), "tree: ").items():
        ours, dense = sizes["ours"] / 1000, sizes["dense"] / 1000
        yield f"`{game}`", "KB in a tree", f"{ours:,.0f}", f"{dense:,.0f}", f"1/{dense / ours:.1f}"


def interpreter(read: Read) -> Rows:
    yield "Game", "The newer jax", "The pinned jax", "Speed of the newer", "Rounds"
    for game, other, this in _duels(read, "interpreter", "other", "this"):
        ratio = percent(_over(other, this), 0)
        yield game, other["jax"], this["jax"], ratio, len(this["rates"])


def start(read: Read) -> Rows:
    yield "Game", "Seconds", "Version 0.1.0", "Share", "Rounds"
    for game, this, baseline in _duels(read, "start", "this", "baseline"):
        seconds = (f"{1 / timed['per_second']['mean']:.1f}" for timed in (this, baseline))
        yield game, *seconds, percent(_over(baseline, this), 0), len(this["rates"])


def cores(read: Read) -> Rows:
    yield "Game", "Agents", "Timed", "Seconds on one core", "On two", "Share", "Rounds"
    for name, one, two in _duels(read, "match", "one core", "two cores"):
        kind, game, first, second = name.strip("`").split()
        timed = {"playing": "The games", "command": "The whole command"}[kind]
        seconds = (f"{1 / each['per_second']['mean']:.1f}" for each in (one, two))
        share = percent(_over(one, two), 0)
        yield f"`{game}`", f"`{first}`, `{second}`", timed, *seconds, share, len(one["rates"])


def readers(read: Read) -> Rows:
    yield "Input", "Sizes", "Time", "Memory", "Rounds"
    for entry in named(read(FILE), "readers: ").values():
        sizes = f"{entry['usual']:,} to {10 * entry['usual']:,}"
        time = interval(entry["time"], ".1f", "×")
        yield entry["counted"], sizes, time, f"{entry['memory']}×", entry["rounds"]


def checkpoints(read: Read) -> Rows:
    yield "Game", "Checkpoint", "Period", "Mean pause", "Share of the run's time", "Rounds"
    for game, entry in read("speed/checkpoints.json").items():
        size, period = f"{entry['checkpoint_bytes'] / 1e9:.1f} GB", f"{entry['period_seconds']} s"
        pause = f"{entry['pause_seconds'][0]:.1f} s"
        yield f"`{game}`", size, period, pause, percent(entry["cost"], 2), entry["rounds"]


def analysis(read: Read) -> Rows:
    yield "Game", "Moves", "Agent", "Cores", "Seconds", "Rounds"
    for game, entry in read("speed/analysis.json").items():
        seconds, cores = interval(entry["seconds"], ".1f"), entry["hardware"]["cores"]
        yield f"`{game}`", entry["moves"], f"`{entry['agent']}`", cores, seconds, entry["rounds"]


def tuning(read: Read) -> Rows:
    yield "Workload", "Where", "Time without it"
    tried = [
        (ratio, workload, site.partition(":")[0].split())
        for workload, entry in read("speed/barriers.json").items()
        for site, ratio in entry["time_without"].items()
    ]
    for ratio, workload, (file, function) in sorted(tried, reverse=True)[:3]:
        yield f"`{workload}`", f"`{function}` in `{file}`", interval(ratio, ".1f", "×")


def browser(read: Read) -> Rows:
    yield "Game", "Agent's moves", "Median wait", "95th percentile", "Whole turn, 95th percentile"
    results = read("play/results.json")
    for game in "tactics", "xiangqi", "yuxi":
        moves, turns = results[game]["moves"], results[game]["turns"]
        waits = (f"{seconds:.1f} s" for seconds in (moves["median"], moves["95th"], turns["95th"]))
        yield game.capitalize(), moves["count"], *waits


def levels(read: Read) -> Rows:
    yield "Game", "Level", "Against", "Games", "Score", "Different first moves in 20"
    for game, ladder in named(read("play/results.json"), "levels, ").items():
        for level, rung in ladder["levels"].items():
            figures = ladder["games"], percent(rung["score"], 0), rung["first_moves_in_20"]
            yield game.capitalize(), f"`{level}`", f"`{rung['against']}`", *figures


def compiled(read: Read) -> Rows:
    yield "Preset", "Kernels in a simulation", "Waits for the host", "Peak memory", "TFLOP a step"
    for preset, entry in read("accelerator/compiled.json").items():
        playing = entry["self-play"]
        peak = max(entry[program]["peak_mib"] for program in ("self-play", "learner", "match"))
        waits = sum(playing["waits"].values())
        yield preset, playing["kernels"], waits, f"{peak:,} MiB", entry["step_tflop"]


def headline_speed(read: Read) -> Rows:
    yield "Ours", "The peer, at its best", "Speed"
    for game, peer, ours, theirs in _pairs(read):
        if game == "`xiangqi`":
            yield f"Steps of {game}", peer, f"{_over(ours, theirs)[0]:.1f}×"
    for game, ours, plain in _duels(read, "recipe", "ours", "plain"):
        peer = "Stock mctx over the dense action space"
        yield f"Self-play of {game}", peer, f"{_over(ours, plain)[0]:.1f}×"


def _pairs(read: Read) -> Iterator[tuple[str, str, Results, Results]]:
    for name, game, peer in _STEP_PAIRS:
        if entry := read(FILE).get(f"steps: {name}"):
            yield f"`{game}`", peer, entry["contenders"][game], entry["contenders"][peer]


def _duels(
    read: Read, part: str, first: str, second: str
) -> Iterator[tuple[str, Results, Results]]:
    for game, entry in named(read(FILE), f"{part}: ").items():
        yield f"`{game}`", entry["contenders"][first], entry["contenders"][second]


def _over(first: Results, second: Results) -> Sequence[float]:
    return geometric_mean(np.divide(first["rates"], second["rates"]))


def _times(first: Results, second: Results) -> str:
    return interval(_over(first, second), ".1f", "×")


def _rate(timed: Results) -> str:
    return f"{timed['per_second']['mean']:,.0f}"
