"""What a best response gains against the shipped agent on 3×3.

`python -m experiments.netease.response cpu --out runs/again`
"""

import shutil
from typing import NamedTuple

import plyzero
from envs_jax.yuxi import Yuxi
from experiments import study as studies
from experiments.netease import CARDS, PAPER, best
from experiments.recording import Results


class Size(NamedTuple):
    """Every option of one size."""

    steps: int
    games: dict[int, int]  # by the simulations of both sides


SIZES = {
    "smoke": Size(1, {0: 4, 2: 4}),
    "cpu": Size(200, {0: 20_000, 32: 2000}),
    "full": Size(10_000, {0: 100_000, 32: 20_000}),
}


def main(size: studies.SizeName, /, out: studies.Out = None) -> None:
    """Writes `response.json`.

    The response learns against the policy alone, since the search costs over ten times as much.
    """
    chosen, study, env = SIZES[size], PAPER.study("response", size, out), Yuxi("3x3", CARDS)

    def train() -> Results:
        shutil.rmtree(study.runs, ignore_errors=True)  # What a stopped run left.
        # The preset's larger steps would undo part of the agent's training.
        config = best.options("cpu", "3x3").table()
        found = plyzero.exploit(  # Its own match is a token one, since ours follow.
            env, "pretrained:sims=0", steps=chosen.steps, games=4, config=config, out=study.runs
        )
        return {"positions": found.positions}

    def match(sims: int, games: int) -> Results:
        search: Results = best.PLAYING | {"sims": sims, "rescale_values": False}
        response, agent = (plyzero.load_agent(a, env, **search) for a in (study.runs, "pretrained"))
        return studies.judge(env, response, agent, games) | {"sims": sims}

    study.measure("training", train)
    for sims, games in chosen.games.items():
        study.measure(f"match, {sims}", match, sims, games)


if __name__ == "__main__":
    studies.command(main)
