"""One whole game of each ruleset, as text, so that a change of the rules shows as a diff.

After a change that you meant, `python -m tests.playthroughs.test_playthroughs` replays each file's
moves from its start, and writes the file again.
"""

import difflib
import re
import textwrap
from pathlib import Path

import jax
import pytest

import envs_jax

GAMES = {"tactics-8x8": {}, "xiangqi": {}, "yuxi-3x3": {"exchange": True}, "mahjong": {}}


def file_of(game):
    return Path(__file__).with_name(f"{game}.txt")


def playthrough(game, start, moves):
    """The start, then each move with the lines of the position that it changed, then the end."""
    env = envs_jax.make(game, **GAMES[game])
    state = env.load(start)
    key = jax.random.key(0) if env.has_hidden_state else None  # Yuxi's closing die needs it.
    lines = ["Start", textwrap.indent(env.dump(state).strip(), "    "), ""]
    for number, move in enumerate(moves, 1):
        mover, choices, before = state.current_player, len(env.moves(state)), env.dump(state)
        state = env.play(state, move, key)
        lines.append(f"{number}. Player {mover} ({choices} legal): {move}")
        diff = difflib.unified_diff(before.splitlines(), env.dump(state).splitlines(), n=0)
        changes = [line for line in diff if not line.startswith(("@@", "---", "+++"))]
        lines += [f"    {line[0]} {line[1:].strip()}" for line in changes]
    return "\n".join([*lines, "", env.ending(state), f"Rewards: {state.rewards.tolist()}", ""])


def replayed(game):
    text = file_of(game).read_text("utf-8")
    start = textwrap.dedent(text.removeprefix("Start\n").partition("\n\n")[0])
    return playthrough(game, start, re.findall(r"^\d+\. .*?: (.*)", text, re.MULTILINE))


@pytest.mark.parametrize(
    "game", [pytest.param(game, marks=[pytest.mark.slow] * (game == "mahjong")) for game in GAMES]
)
def test_the_rules_give_the_committed_game(game):
    assert replayed(game) == file_of(game).read_text("utf-8")


if __name__ == "__main__":
    for name in GAMES:
        file_of(name).write_text(replayed(name), "utf-8")
