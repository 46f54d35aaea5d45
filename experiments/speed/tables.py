"""Writes results into a page, between each `<!-- speed: NAME -->` and its `<!-- end -->`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from experiments.reporting import table
from plyzero.benchmarks.timing import mean_and_interval

Results = dict[str, dict[str, Any]]
Rows = Iterator[Sequence[Any]]

#: (The entry, our game, the peer): the ratio that we aim for.
_STEP_AIMS = {
    ("chess", "xiangqi", "Pgx `chess`"): 30,
    ("chess", "xiangqi", "OpenSpiel `xiangqi`"): 2,
    ("go", "tactics-8x8", "Pgx `go_9x9`"): 3,
    ("go", "yuxi-4x4", "Pgx `go_9x9`"): 6,
}
_TIMES, _PERCENT = ("{:.1f}", "×"), ("{:.0%}", "")


def fill(page: str, results: Results) -> str:
    """The page, with each marked table written anew."""

    def written(marked: re.Match[str]) -> str:
        header, make = _TABLES[marked[1]]
        rows = list(make(results))
        body = table(header, rows) if rows else "This has not been measured."
        return f"<!-- speed: {marked[1]} -->\n\n{body}\n\n<!-- end -->"

    return re.sub(r"<!-- speed: (\w+) -->.*?<!-- end -->", written, page, flags=re.DOTALL)


def _machines(results: Results) -> Rows:
    parts: dict[tuple[Any, ...], dict[str, None]] = {}
    for name, entry in results.items():
        hardware, versions = entry["hardware"], entry["versions"]
        machine = hardware["processor"], hardware["cores"], versions["python"], versions["jax"]
        parts.setdefault(machine, {})[f"`{name.partition(':')[0]}`"] = None
    for machine, names in parts.items():
        yield *machine, ", ".join(names)


def _steps(results: Results) -> Rows:
    for aim, game, peer, timed in _pairs(results):
        ours, theirs = timed[game], timed[peer]
        ratio, spread = _over(ours, theirs), _over(timed[f"{game}, spread"], theirs)
        texts = _text(ratio, _TIMES), _verdict(f"{aim}×", ratio, aim), _text(spread, _TIMES)
        yield f"`{game}`", peer, _rate(ours), _rate(theirs), *texts, len(ours["rates"])


def _peers(results: Results) -> Rows:
    for peer, timed in {peer: timed[peer] for _, _, peer, timed in _pairs(results)}.items():
        for setup, rate in timed["heat"].items():
            yield peer, setup + " (its best)" * (setup == timed["setup"]), f"{rate:,.0f}"


def _share(results: Results) -> Rows:
    for game, playing, alone in _duels(results, "share", "self-play", "network"):
        ratio = _over(playing, alone)
        texts = _text(ratio, _PERCENT), _verdict("85%", ratio, 0.85)
        yield game, _rate(playing), _rate(alone), *texts, len(alone["rates"])


def _interpreter(results: Results) -> Rows:
    for game, other, this in _duels(results, "interpreter", "other", "this"):
        ratio = _over(other, this)
        rates = (f"{_rate(timed)} on jax {timed['jax']}" for timed in (other, this))
        yield game, *rates, _text(ratio, _PERCENT), _verdict("90%", ratio, 0.9), len(this["rates"])


def _start(results: Results) -> Rows:
    for game, this, baseline in _duels(results, "start", "this", "baseline"):
        seconds = (f"{1 / timed['per_second']['mean']:.1f}" for timed in (this, baseline))
        verdict = _verdict("60% at most", _over(this, baseline), 1 / 0.6)
        yield game, *seconds, _text(_over(baseline, this), _PERCENT), verdict, len(this["rates"])


def _recipe(results: Results) -> Rows:
    for game, ours, plain in _duels(results, "recipe", "ours", "plain"):
        ratio = _over(ours, plain)
        texts = plain["setup"], _text(ratio, _TIMES), _verdict("2×", ratio, 2)
        yield game, _rate(ours), _rate(plain), *texts, len(ours["rates"])


def _tree(results: Results) -> Rows:
    for game, sizes in _of(results, "tree").items():
        ours, dense = sizes["ours"], sizes["dense"]
        yield f"`{game}`", f"{ours / 1000:,.0f}", f"{dense / 1000:,.0f}", f"1/{dense / ours:.1f}"


def _readers(results: Results) -> Rows:
    for read in _of(results, "readers").values():
        sizes = f"{read['usual']:,} to {10 * read['usual']:,}"
        time = _text([read["time"][end] for end in ("mean", "low", "high")], _TIMES)
        yield read["counted"], sizes, time, f"{read['memory']}×", read["refusal"], read["rounds"]


def _tuning(results: Results) -> Rows:
    for game, entry in _of(results, "tuning").items():
        (_, whole), *others = entry["contenders"].items()
        for name, timed in others:
            seconds = f"{timed['compile_seconds']:.0f} against {whole['compile_seconds']:.0f}"
            yield f"`{game}`", name, _text(_over(timed, whole), _PERCENT), seconds, entry["rounds"]


def _headline(results: Results) -> Rows:
    for _, game, peer, timed in _pairs(results):
        yield f"`{game}` steps, under plain JAX", peer, f"{_over(timed[game], timed[peer])[0]:.1f}×"
    for game, ours, plain in _duels(results, "recipe", "ours", "plain"):
        peer = "Stock mctx over the dense action space"
        yield f"Self-play on {game}", peer, f"{_over(ours, plain)[0]:.1f}×"


def _of(results: Results, part: str) -> Results:
    prefix = f"{part}: "
    return {n.removeprefix(prefix): entry for n, entry in results.items() if n.startswith(prefix)}


def _pairs(results: Results) -> Iterator[tuple[int, str, str, dict[str, Any]]]:
    for (name, game, peer), aim in _STEP_AIMS.items():
        if entry := _of(results, "steps").get(name):
            yield aim, game, peer, entry["contenders"]


def _duels(results: Results, part: str, first: str, second: str) -> Iterator[tuple[str, Any, Any]]:
    for game, entry in _of(results, part).items():
        yield f"`{game}`", entry["contenders"][first], entry["contenders"][second]


def _over(first: dict[str, Any], second: dict[str, Any]) -> Sequence[float]:
    return mean_and_interval(np.divide(first["rates"], second["rates"]))


def _rate(timed: dict[str, Any]) -> str:
    return f"{timed['per_second']['mean']:,.0f}"


def _text(ratio: Sequence[float], style: tuple[str, str]) -> str:
    mean, low, high = map(style[0].format, ratio)
    return f"{mean}{style[1]} ({low} to {high})"


def _verdict(aim: str, ratio: Sequence[float], least: float) -> str:
    mean, low, _ = ratio
    if low >= least:
        return f"{aim}, met"
    return f"{aim}, met on the mean" if mean >= least else f"{aim}, **missed**"


_TABLES = {
    rows.__name__.lstrip("_"): (header.split(" | "), rows)
    for rows, header in (
        (_machines, "Processor | Cores | Python | jax | Parts"),
        (_steps, "Game | Peer | Ours | The peer's | Ratio | Aim | With a device a core | Rounds"),
        (_peers, "Peer | Setup | Steps a second"),
        (_share, "Game | Self-play | Network alone | Share | Aim | Rounds"),
        (_interpreter, "Game | The newer | The pinned | Share | Aim | Rounds"),
        (_start, "Game | Seconds | The baseline's | Share | Aim | Rounds"),
        (_recipe, "Game | Ours | Plain | Its best setup | Ratio | Aim | Rounds"),
        (_tree, "Game | Ours, KB | Dense, KB | Share"),
        (_readers, "Input | Sizes | Time | Memory | Seconds to refuse one past the limit | Rounds"),
        (_tuning, "Game | Without | Speed | Seconds to the first step | Rounds"),
        (_headline, "Ours | The peer, at its best | Ratio"),
    )
}
