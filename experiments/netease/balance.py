"""The balance report on the first edition of the cards, and a blind test of its flags.

`python -m experiments.netease.balance cpu --out runs/again`
"""

import shutil
import time
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import plyzero
from envs_jax.inputs import PathLike
from envs_jax.yuxi import Yuxi
from experiments import study as studies
from experiments.netease import CARDS, PAPER, card_files, small
from plyzero.yuxi.designer import flags
from plyzero.yuxi.designer.faults import faults
from plyzero.yuxi.designer.games import Simulator

PLANTED = Path(__file__).with_name("planted.toml")
_MORE_GAMES_SEED = 2


class Size(NamedTuple):
    """Every option of one size. The agents are the shipped ones."""

    boards: tuple[str, ...]
    scale: float
    more_games: int  # for each flag on the untouched file


SIZES = {
    "smoke": Size(("3x3",), scale=0.001, more_games=8),
    "cpu": Size(("3x3", "4x4", "6x4"), scale=1, more_games=2000),
    "full": Size(("3x3", "4x4", "6x4"), scale=30, more_games=100_000),
}


def planted() -> list[dict[str, Any]]:
    """Each fault's `kind`, `slip` and `card`."""
    listed: list[dict[str, Any]] = tomllib.loads(PLANTED.read_text("utf-8"))["fault"]
    return listed


def summary(
    folder: Path, board: str, scale: float, cards: PathLike | None, seed: int = studies.MATCH_SEED
) -> dict[str, Any]:
    """Makes a report, and returns its main columns."""
    shutil.rmtree(folder, ignore_errors=True)  # What a stopped run left.
    options: dict[str, Any] = {"die": "first", "sims": 0, "scale": scale, "out": folder}
    began = time.monotonic()
    tables = plyzero.yuxi.balance(cards, board=board, seed=seed, **options).tables

    def picked(table: str, *columns: str) -> list[list[Any]]:
        return [[row[column] for column in columns] for row in tables[table]]

    def ends(name: str) -> tuple[str, ...]:
        return name, f"{name}_low", f"{name}_high"

    matchups = picked("matchups", "score_low", "score_high")
    return {
        "seed": seed,
        "minutes": round((time.monotonic() - began) / 60, 1),
        "seats": picked("seats", "die", *ends("first_player_score"), "games"),
        "leads": picked("seats", "die", *ends("first_player_lead")),
        "decks": picked("decks", "deck", *ends("score"), "games"),
        "cards": picked("cards", "card", *ends("effect_on_score"), "play_rate"),
        "flags": picked("flags", "card", "kind", "finding", *ends("figure"), "games"),
        "settled_matchups": round(sum(a > 0.5 or b < 0.5 for a, b in matchups) / len(matchups), 3),
        "usual_winning_points": tables["seats"][0]["usual_winning_points"],
    }


def look_again(
    env: Yuxi, raised: list[list[Any]], usual: float, games: int, seed: int
) -> dict[str, Any]:
    """Plays each flag's card again, on new deals. To confirm is to clear the limit once more."""
    names = [card.name for card in env.cards]
    accused = [
        flags.Suspect(fault, names.index(card))
        for card, _, finding, *_ in raised
        for fault in faults(usual)
        if finding.startswith(fault.finding.partition("{}")[0])
    ]
    assert len(accused) == len(raised)
    simulator = Simulator(env, plyzero.load_agent("pretrained", env, sims=0))
    flags.look(simulator, accused, games, [seed])
    again = [
        [
            names[s.card],
            s.fault.kind,
            *np.round(s.estimate(0.025), 4),
            bool(all(s.past_limit(0.025))),
        ]
        for s in accused
    ]
    return {"seed": seed, "games": games, "flags": again}


def main(size: studies.SizeName, /, out: Path | None = None) -> None:
    """Writes `balance.json`. Its minutes want a quiet machine.

    Args:
      size: How much to do.
      out: A folder for the reports and the figures.
    """
    chosen, study = SIZES[size], PAPER.study("balance", size, out)

    def with_faults() -> dict[str, Any]:
        cards = card_files.published() | {
            fault["card"]["name"]: fault["card"] for fault in planted()
        }
        file = card_files.write(study.runs / "planted.toml", cards)
        found = summary(study.runs / "planted", small.BOARD, chosen.scale, file)
        return {name: found[name] for name in ("seed", "flags")}

    for board in chosen.boards:
        found = study.figures(board, summary, study.runs / board, board, chosen.scale, CARDS)
        if board == small.BOARD:
            job = found["flags"], found["usual_winning_points"], chosen.more_games, _MORE_GAMES_SEED
            study.figures("more games", look_again, Yuxi(board, CARDS), *job)
            study.figures("planted", with_faults)


if __name__ == "__main__":
    studies.command(main)
