"""The tables of poker, dice and games for one to three players."""

import statistics
from collections.abc import Iterable

from experiments.tables.cells import Read, Results, Rows, interval, percent

_POKER = {"kuhn": "Kuhn poker", "leduc": "Leduc hold'em"}
#: Each part's game and opponent.
_MATCHES = {
    "pig": ("Pig to 20", "Best play"),
    "backgammon": ("`pgx:backgammon`", "`random`"),
    "2048": ("`pgx:2048`", "`random`"),
    "sparrow_mahjong": ("`pgx:sparrow_mahjong`", "`random`"),
}
_AGENTS = {
    "sampled": "As it plays",
    "likeliest": "With `sample=false`",
    "mirror_descent": "`mirror_descent`",
    "alphazero": "`alphazero`",
}


def poker(read: Read) -> Rows:
    yield "Game", "Seconds", "Exploitability, median", "Each seed"
    for part, game in _POKER.items():
        if runs := _runs(read, part):
            each = [run["exploitability"] for run in runs]
            yield game, _seconds(runs), f"{statistics.median(each):.3f}", _listed(each, ".3f")


def other_games(read: Read) -> Rows:
    yield "Game", "Algorithm", "Seconds", "Opponent", "Games", "Median seed", "Each seed"
    for part, (game, opponent) in _MATCHES.items():
        if not (runs := _runs(read, part)):
            continue
        figure = "score" if part in ("pig", "backgammon") else "reward"
        middle = sorted(runs, key=lambda run: run[figure])[(len(runs) - 1) // 2]
        if figure == "score":
            result, form = f"Score {_score(middle)}", ".1%"
        else:
            form = ",.0f" if part == "2048" else "+.3f"
            ours = interval([middle[f"reward{end}"] for end in ("", "_low", "_high")], form)
            result = f"Return {ours}, against {middle['opponent_reward']:{form}}"
        setting = f"`{middle['algorithm']}`", _seconds(runs), opponent, f"{middle['games']:,}"
        yield game, *setting, result, _listed((run[figure] for run in runs), form)


def two_algorithms(read: Read) -> Rows:
    yield "Seed", "Seconds each", "As each plays by default", "With no search"
    for seed, run in _seeds(read, "yuxi").items():
        seconds = run["alphazero"]["cpu_seconds_after_compiling"]
        matches = (f"{_score(m)} in {m['games']:,} games" for m in (run, run["policies"]))
        yield seed, seconds, *matches


def ways_to_play(read: Read) -> Rows:
    yield "Algorithm", "By default", "The policy, sampled", "Rollouts", "A tree"
    for run in _runs(read, "ways_to_play"):
        for name, found in run.items():
            ways = "default", "policy", "rollout", "tree"
            yield _AGENTS[name], *(f"{found[way]:.3f}" for way in ways)


def exploits(read: Read) -> Rows:
    yield "Game", "Agent", "Seconds", "Games", "Gain", "Exact"
    for part, game in _POKER.items():
        for run in _runs(read, f"exploit_{part}"):
            for agent, found in run.items():
                exact = f"{found['exact']:.3f}"
                cost = found["cpu_seconds"], f"{found['games']:,}"
                yield game, _AGENTS[agent], *cost, interval(found["gain"], "+.3f"), exact


def headline_poker(read: Read) -> Rows:
    yield "Game", "Training", "Exploitability, in chips a hand (median of the seeds)"
    for game, seconds, median, _ in list(poker(read))[1:]:
        yield game, f"{seconds} seconds of one core", median


def _seeds(read: Read, part: str) -> Results:
    return dict(read("any_game/results.json").get(part, {}).get("seeds", {}))


def _runs(read: Read, part: str) -> list[Results]:
    return list(_seeds(read, part).values())


def _seconds(runs: list[Results]) -> int:
    """Those of the slowest."""
    return int(max(run["cpu_seconds"] for run in runs))


def _score(match: Results) -> str:
    return percent([match["score"], match["low"], match["high"]])


def _listed(values: Iterable[float], form: str) -> str:
    return "; ".join(format(value, form) for value in values)
