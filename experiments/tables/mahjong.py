"""The tables of Mahjong."""

from experiments.tables.cells import Read, Results, Rows, interval, percent

_CASES = {
    "step": "mahjax's `step` under `vmap`, with no observation",
    "verify_step": "mahjax's `verify_step` game by game, with no observation",
    "observed": "Ours, with the legal actions and the observation",
    "described": "Ours, with the features of each action too",
}


def mahjong_rates(read: Read) -> Rows:
    yield "Player", "Points a hand", "Wins", "Deals in", "Declares riichi", "Calls"
    if match := read("mahjong/results.json").get("strength"):
        for player, side, points in (
            ("`pretrained`", "agent", _points(match)),
            ("Each `greedy`", "opponent", f"{100 * match['opponent_reward']:+,.0f}"),
        ):
            yield player, points, *map(percent, match[side].values())


def mahjong_training(read: Read) -> Rows:
    yield "Steps", "Hands trained", "Decisions", "Minutes", "Hands in the match"
    if match := read("mahjong/results.json").get("strength"):
        run = match["run"]
        counts = (f"{run[name]:,}" for name in ("step", "games", "positions"))
        yield *counts, round(run["seconds"] / 60), f"{match['games']:,}"


def mahjong_speed(read: Read) -> Rows:
    yield "Case", "Steps a second", "Over `step`", "Over `verify_step`"
    for name, case in read("mahjong/results.json").get("speed", {}).get("cases", {}).items():
        ratios = (
            "" if peer == name else interval(case[f"over_{peer}"], ".2f", "×")
            for peer in ("step", "verify_step")
        )
        yield _CASES[name], f"{case['rate']:,}", *ratios


def headline_mahjong(read: Read) -> Rows:
    yield "Game", "Agent", "Opponents", "Points a hand (95% interval)"
    if match := read("mahjong/results.json").get("strength"):
        yield "`mahjong`", "`pretrained`", "Three of mahjax's rule-based player", _points(match)


def _points(match: Results) -> str:
    return interval([100 * match[f"reward{end}"] for end in ("", "_low", "_high")], "+,.0f")
