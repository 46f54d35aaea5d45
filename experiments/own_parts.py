"""Your own network, loss, optimiser, selection rule and callback, with no edit to plyzero.

`python own_parts.py runs/mine` trains, resumes and plays a match. Copy this file anywhere.
"""

import dataclasses
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import mctx
import optax
import tyro
from jax import Array

import envs_jax
import plyzero


class MobilityNet(nn.Module):
    """A small network for any one game, with an extra head that guesses how free the mover is."""

    most_actions: int = 256

    @nn.compact
    def __call__(
        self, observation: envs_jax.Observation, actions: envs_jax.Actions, train: bool
    ) -> plyzero.Prediction:
        assert observation.planes is not None and observation.vector is not None
        x = nn.Conv(16, (3, 3))(observation.planes)
        x = nn.relu(nn.BatchNorm(use_running_average=not train, momentum=0.9)(x))
        x = jnp.concatenate([x.reshape(len(x), -1), observation.vector], axis=1)
        x = nn.Dropout(0.1, deterministic=not train)(nn.relu(nn.Dense(64)(x)))
        return plyzero.Prediction(
            logits=jnp.take_along_axis(nn.Dense(self.most_actions)(x), actions.number, axis=1),
            value=jnp.tanh(nn.Dense(1)(x)[:, 0]),
            extras={"mobility": nn.Dense(1)(x)[:, 0]},
        )


def mobility_loss(prediction: plyzero.Prediction, batch: plyzero.Batch) -> Array:
    """The squared error of the extra head, on the log of the number of legal actions."""
    assert prediction.extras is not None
    return 0.1 * jnp.square(prediction.extras["mobility"] - jnp.log(batch.legal.sum(axis=1)))


@dataclasses.dataclass(frozen=True)
class Curious(plyzero.Puct):
    """PUCT with a bonus for actions that have not been tried."""

    bonus: float = 0.2

    def scores(self, env: envs_jax.Env, tree: mctx.Tree, node: Array) -> Array:
        return super().scores(env, tree, node) + self.bonus * (tree.children_visits[node] == 0)


def main(out: Path, /, game: str = "tactics-6x6", steps: int = 20, games: int = 100) -> None:
    """Trains for `steps`, resumes for as many again, and plays `games` against `random`."""
    parts: dict[str, Any] = {
        "network": MobilityNet(),
        "losses": {"mobility": mobility_loss},
        "optimizer": optax.lion(3e-4),
        "selection": Curious(),
        "on_metrics": lambda metrics: print("step", metrics["step"], metrics["loss_mobility"]),
    }
    run = plyzero.train(game, steps=steps, out=out, config={"evaluation.games": games}, **parts)
    plyzero.train(game, resume=run, steps=steps, **parts)

    env = envs_jax.make(game)
    agent = plyzero.load_agent(run, env, network=MobilityNet(), selection=Curious(), sims=16)
    print(plyzero.match(game, agent, "random", games=games))


if __name__ == "__main__":
    tyro.cli(main)
