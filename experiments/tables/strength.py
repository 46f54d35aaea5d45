"""The tables of playing strength."""

import re

import envs_jax
from experiments.kimura.problems import APART
from experiments.tables.cells import Read, Results, Rows, interval, named, percent, score
from plyzero.arena import statistics

_OUR_GAMES = "tactics-6x6", "xiangqi", "yuxi-3x3"
_ENGINE = "Fairy-Stockfish at 8,000 nodes, **which was also its teacher**"


def from_nothing(read: Read) -> Rows:
    yield "Game", "Minutes", "Games trained", "Simulations", "Match", "`random`", "`greedy`"
    for name, run in read("self_play/results.json").items():
        game, minutes = name.removesuffix(" minutes").split(", ")
        counts = f"{run['games']:,}", run["sims"], f"{run['greedy']['games']:,} games"
        yield f"`{game}`", minutes, *counts, score(run["random"]), score(run["greedy"])


def tutorial(read: Read) -> Rows:
    yield "Seconds for both commands", "Games trained", "Match", "Score against `uct:sims=200`"
    for run in read("tutorial/results.json").values():
        played = re.findall(r"--games (\d+)", run["commands"][-1])[0]
        figures = [float(text) / 100 for text in re.findall(r"(\d+\.\d)%", run["output"][-1])]
        yield run["seconds"], f"{run['games_trained']:,}", f"{played} games", percent(figures)


def shipped(read: Read) -> Rows:
    yield "Game", "Simulations", "Opponent", "Games", "Score"
    for game, sims, opponent, match in _shipped_matches(read):
        yield game, sims, opponent, f"{match['games']:,}", score(match)


def over_release(read: Read) -> Rows:
    yield "Game", "Equal in", "Simulations", "Milliseconds a move", "Games", "Score"
    for name, match in read("shipped/results.json").items():
        game, equal = name.split(", equal ")
        sims = "{} against {}".format(*match["sims"])
        times = "{:.1f} against {:.1f}".format(*match["milliseconds"])
        yield f"`{game}`", equal.capitalize(), sims, times, f"{match['games']:,}", score(match)


def response(read: Read) -> Rows:
    yield "Simulations on both sides", "Games", "The response's score", "Its gain"
    for match in named(read("netease/results/response.json"), "match, ").values():
        gain = interval([match[f"reward{end}"] for end in ("", "_low", "_high")], "+.3f")
        yield match["sims"], f"{match['games']:,}", score(match), gain


def exported(read: Read) -> Rows:
    yield "Game", "Positions", "Logits", "Value", "Other outputs", "Same best action", "File"
    for game, found in read("export/results.json").items():
        rest = dict(found["largest_difference"])
        largest = rest.pop("logits"), rest.pop("value"), max(rest.values(), default=None)
        cells = ("None" if x is None else f"{x:.1e}" for x in largest)
        same, size = found["same_best_action"], found["bytes"] / 1e6
        yield f"`{game}`", f"{found['positions']:,}", *cells, f"{same:,}", f"{size:.2f} MB"


def problems(read: Read) -> Rows:
    yield "Agent", "Kimura and Ikeda's problems", "Our problems", "Milliseconds a move"
    results = read("kimura/results/problems.json")
    for agent in named(results, "shipped, "):
        cells = []
        for collection in "original", "shipped":
            maps = results[f"{collection}, {agent}"]["maps"]
            solved = [row[1] for name, row in maps.items() if name not in APART]
            cells.append(f"{sum(solved)} of {len(solved)}")
        times = [results[f"{c}, {agent}"].get("milliseconds") for c in ("original", "shipped")]
        timed = "{:.1f} and {:.1f}".format(*times) if all(times) else ""
        yield f"`{agent.replace('plyzero', 'pretrained')}`", *cells, timed


def baselines(read: Read) -> Rows:
    yield "Game", "Playout, in decisions", "Exploration", "Games", "Score against `greedy`"
    results = read("baselines/results.json")
    for game in _OUR_GAMES:
        env, match = envs_jax.make(game), results[f"{game} check uct:sims=1000 v greedy"]
        yield f"`{game}`", env.playout_steps, env.uct_exploration, match["games"], score(match)


def maps(read: Read) -> Rows:
    yield "Game", "Maps", "Red's score", "Draws"
    for game, match in read("tactics_maps/results.json").items():
        yield f"`{game}`", match["games"], score(match), f"{match['draws'] / match['games']:.0%}"


def decks(read: Read) -> Rows:
    yield "Game", "Weakest deck", "Strongest deck", "First player's score"
    for game, entry in read("yuxi_decks/results.json").items():
        extremes = (percent(entry[end][1], 0) for end in ("weakest", "strongest"))
        yield f"`{game}`", *extremes, percent(entry["first_player"])


def flags(read: Read) -> Rows:
    yield "Flag", "Cards"
    cards: dict[str, list[str]] = {}
    for card, flag, *_ in read("yuxi_decks/mended.json")["3x3, report"]["flags"]:
        cards.setdefault(flag, []).append(card)
    for flag, names in cards.items():
        yield flag, ", ".join(sorted(names))


def headline_strength(read: Read) -> Rows:
    yield "Game", "Agent", "Opponent", "Score (95% interval)"
    for name, run in read("self_play/results.json").items():
        game, time = name.split(", ")
        yield f"`{game}`", f"{time} of self-play", "`greedy`", score(run["greedy"], 0)
    wanted = {"`tactics-6x6`": "`uct:sims=1000`", "`xiangqi`": _ENGINE}
    wanted["`yuxi-3x3`"] = "`uct:sims=256`"
    for game, sims, opponent, match in _shipped_matches(read):
        if wanted.get(game) == opponent:
            yield game, f"`pretrained:sims={sims}`", opponent, score(match, 0)


def _shipped_matches(read: Read) -> list[tuple[str, int, str, Results]]:
    """Each is a game, the shipped agent's simulations, its opponent and the match."""
    tactics, xiangqi = read("kimura/results/best.json"), read("cuhk/results/strength.json")
    real = list(named(tactics, "real, ").values())
    over_maps = statistics.mean([match["score"] for match in real])
    pooled = real[0] | dict(zip(("score", "score_low", "score_high"), over_maps, strict=True))
    pooled["games"] = sum(match["games"] for match in real)
    by_board = {f"`{game}`": tactics[game] for game in ("tactics-6x6", "tactics-8x8")}
    by_board[f"TUBSTAP's {len(real)} real maps"] = pooled

    matches = [(game, m["sims"], f"`{m['opponent']}`", m) for game, m in by_board.items()]
    sims = int(xiangqi["mates"]["player"].rpartition("=")[2])
    matches.append(("`xiangqi`", sims, _ENGINE, xiangqi["plyzero against engine:nodes=8000"]))
    for name, match in read("netease/results/best.json").items():
        board, opponent = name.split(", ")
        if board != "training":
            matches.append((f"`yuxi-{board}`", match["sims"], f"`{opponent}`", match))
    return matches
