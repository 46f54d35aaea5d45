"""The balance report on the first edition of the cards, and a blind test of its flags.

`python -m experiments.netease.balance cpu --out runs/again`
"""

import shutil
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import plyzero
from envs_jax.inputs import PathLike, read_toml
from envs_jax.yuxi import Yuxi
from experiments import study as studies
from experiments.netease import CARDS, PAPER, card_files, small
from experiments.recording import Results
from plyzero.yuxi.designer import flags
from plyzero.yuxi.designer.faults import faults
from plyzero.yuxi.designer.games import Simulator

PLANTED = Path(__file__).with_name("planted.toml")
_MORE_GAMES_SEED, _RISK = 2, 0.025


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


def planted() -> list[Results]:
    """Each fault's `kind`, `slip` and `card`."""
    return list(read_toml(PLANTED)["fault"])


def summary(
    folder: Path, board: str, scale: float, cards: PathLike | None, seed: int = studies.MATCH_SEED
) -> Results:
    """Makes a report, and returns its main columns."""
    shutil.rmtree(folder, ignore_errors=True)  # What a stopped run left.
    began = time.monotonic()
    tables = plyzero.yuxi.balance(
        cards, board=board, die="first", sims=0, scale=scale, seed=seed, out=folder
    ).tables

    def picked(table: str, *columns: str) -> list[list[Any]]:
        return [[row[column] for column in columns] for row in tables[table]]

    def ends(name: str) -> tuple[str, ...]:
        return name, f"{name}_low", f"{name}_high"

    return {
        "seed": seed,
        "minutes": round((time.monotonic() - began) / 60, 1),
        "seats": picked("seats", "die", *ends("first_player_score"), "games"),
        "decks": picked("decks", "deck", *ends("score"), "games"),
        "cards": picked("cards", "card", *ends("effect_on_score"), "play_rate"),
        "flags": picked("flags", "card", "kind", "finding", *ends("figure"), "games"),
        "usual_winning_points": tables["seats"][0]["usual_winning_points"],
    }


def look_again(env: Yuxi, raised: list[list[Any]], usual: float, games: int, seed: int) -> Results:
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
        [names[s.card], s.fault.kind, *np.round(s.estimate(_RISK), 4), all(s.past_limit(_RISK))]
        for s in accused
    ]
    return {"seed": seed, "games": games, "flags": again}


def main(size: studies.SizeName, /, out: studies.Out = None) -> None:
    """Writes `balance.json`. Its minutes want a quiet machine."""
    chosen, study = SIZES[size], PAPER.study("balance", size, out)

    def with_faults() -> Results:
        faulty = {fault["card"]["name"]: fault["card"] for fault in planted()}
        file = card_files.write(study.runs / "planted.toml", card_files.published() | faulty)
        found = summary(study.runs / "planted", small.BOARD, chosen.scale, file)
        return {name: found[name] for name in ("seed", "flags")}

    for board in chosen.boards:
        found = study.measure(board, summary, study.runs / board, board, chosen.scale, CARDS)
        if board == small.BOARD:
            job = found["flags"], found["usual_winning_points"], chosen.more_games, _MORE_GAMES_SEED
            study.measure("more games", look_again, Yuxi(board, CARDS), *job)
            study.measure("planted", with_faults)


if __name__ == "__main__":
    studies.command(main)
