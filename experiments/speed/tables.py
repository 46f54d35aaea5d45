"""Writes results into a page, between each `<!-- speed: NAME -->` and its `<!-- end -->`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from experiments.reporting import table
from plyzero.arena.statistics import geometric_mean

Results = dict[str, dict[str, Any]]
Rows = Iterator[Sequence[Any]]

#: The entry, our game and the peer.
_STEP_PAIRS = (
    ("chess", "xiangqi", "Pgx `chess`"),
    ("chess", "xiangqi", "OpenSpiel `xiangqi`"),
    ("go", "tactics-8x8", "Pgx `go_9x9`"),
    ("go", "yuxi-4x4", "Pgx `go_9x9`"),
)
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
    for game, peer, timed in _pairs(results):
        ours, theirs = timed[game], timed[peer]
        ratio, spread = _over(ours, theirs), _over(timed[f"{game}, spread"], theirs)
        texts = _text(ratio, _TIMES), _text(spread, _TIMES)
        yield f"`{game}`", peer, _rate(ours), _rate(theirs), *texts, len(ours["rates"])


def _peers(results: Results) -> Rows:
    for peer, timed in {peer: timed[peer] for _, peer, timed in _pairs(results)}.items():
        for setup, rate in timed["heat"].items():
            yield peer, setup + " (its best)" * (setup == timed["setup"]), f"{rate:,.0f}"


def _share(results: Results) -> Rows:
    for game, playing, alone in _duels(results, "share", "self-play", "network"):
        share = _text(_over(playing, alone), _PERCENT)
        yield game, _rate(playing), _rate(alone), share, len(alone["rates"])


def _interpreter(results: Results) -> Rows:
    for game, other, this in _duels(results, "interpreter", "other", "this"):
        ratio = _over(other, this)
        rates = (f"{_rate(timed)} on jax {timed['jax']}" for timed in (other, this))
        yield game, *rates, _text(ratio, _PERCENT), len(this["rates"])


def _start(results: Results) -> Rows:
    for game, this, baseline in _duels(results, "start", "this", "baseline"):
        seconds = (f"{1 / timed['per_second']['mean']:.1f}" for timed in (this, baseline))
        yield game, *seconds, _text(_over(baseline, this), _PERCENT), len(this["rates"])


def _recipe(results: Results) -> Rows:
    for game, ours, plain in _duels(results, "recipe", "ours", "plain"):
        ratio = _over(ours, plain)
        texts = plain["setup"], _text(ratio, _TIMES)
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


def _headline(results: Results) -> Rows:
    for game, peer, timed in _pairs(results):
        yield f"`{game}` steps, under plain JAX", peer, f"{_over(timed[game], timed[peer])[0]:.1f}×"
    for game, ours, plain in _duels(results, "recipe", "ours", "plain"):
        peer = "Stock mctx over the dense action space"
        yield f"Self-play on {game}", peer, f"{_over(ours, plain)[0]:.1f}×"


def _of(results: Results, part: str) -> Results:
    prefix = f"{part}: "
    return {n.removeprefix(prefix): entry for n, entry in results.items() if n.startswith(prefix)}


def _pairs(results: Results) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for name, game, peer in _STEP_PAIRS:
        if entry := _of(results, "steps").get(name):
            yield game, peer, entry["contenders"]


def _duels(results: Results, part: str, first: str, second: str) -> Iterator[tuple[str, Any, Any]]:
    for game, entry in _of(results, part).items():
        yield f"`{game}`", entry["contenders"][first], entry["contenders"][second]


def _over(first: dict[str, Any], second: dict[str, Any]) -> Sequence[float]:
    return geometric_mean(np.divide(first["rates"], second["rates"]))


def _rate(timed: dict[str, Any]) -> str:
    return f"{timed['per_second']['mean']:,.0f}"


def _text(ratio: Sequence[float], style: tuple[str, str]) -> str:
    mean, low, high = map(style[0].format, ratio)
    return f"{mean}{style[1]} ({low} to {high})"


_TABLES = {
    rows.__name__.lstrip("_"): (header.split(" | "), rows)
    for rows, header in (
        (_machines, "Processor | Cores | Python | jax | Parts"),
        (_steps, "Game | Peer | Ours | The peer's | Ratio | With a device a core | Rounds"),
        (_peers, "Peer | Setup | Steps a second"),
        (_share, "Game | Self-play | Network alone | Share | Rounds"),
        (_interpreter, "Game | The newer | The pinned | Share | Rounds"),
        (_start, "Game | Seconds | The baseline's | Share | Rounds"),
        (_recipe, "Game | Ours | Plain | Its best setup | Ratio | Rounds"),
        (_tree, "Game | Ours, KB | Dense, KB | Share"),
        (_readers, "Input | Sizes | Time | Memory | Seconds to refuse one past the limit | Rounds"),
        (_headline, "Ours | The peer, at its best | Ratio"),
    )
}
