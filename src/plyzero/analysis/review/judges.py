"""Choosing the agent that analyses."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env, State
from envs_jax.core import leads
from envs_jax.inputs import InputError
from envs_jax.lookahead import check_look_ahead
from plyzero.agents import Agent, make_agent, pretrained, specs
from plyzero.agents.searching import SearchingAgent, _Plan
from plyzero.agents.specs import AgentLike
from plyzero.search import SearchConfig, can_look_ahead, suits_tree_search
from plyzero.search.dynamics import reward_scale
from plyzero.search.evaluators import Evaluate
from plyzero.search.slots import pick

# The simulations of a search, unless the user names a number. A rollout costs several of a tree's.
_TREE_SIMS, _ROLLOUT_SIMS = 128, 64
_RANDOM_ROLLOUTS = SearchConfig(sims=256, rule="rollout", considered=16)


def judge_for(env: Env, agent: AgentLike | None) -> SearchingAgent:
    """Makes the agent that was asked for, or else the best that the game has without training."""
    if agent is None and not pretrained.ships_for(env.family):
        check_look_ahead(env)
        if not suits_tree_search(env):
            return _RandomRollouts(env)
        agent = "uct"
    agent = pretrained.NAME if agent is None else agent
    judge = make_agent(agent, env)
    if not isinstance(judge, SearchingAgent):
        raise InputError(f"{judge.name} gives moves no values; name a run, pretrained or uct")
    if judge.config.privileged:
        raise InputError(f"{judge.name} sees hidden cards; a move is judged by what its mover knew")
    if isinstance(agent, Agent) or "sims" in (options := specs.split(agent)[1]):
        return judge
    if can_look_ahead(env):
        judge = judge.with_sims(_ROLLOUT_SIMS if judge.config.rule == "rollout" else _TREE_SIMS)
        judge.name += f"{',' if options else ':'}sims={judge.sims}"
    return judge


class _RandomRollouts(SearchingAgent):
    """Plays each move out at random. It needs no network, and takes any number of players."""

    def __init__(self, env: Env) -> None:
        depth = max(env.playout_steps // env.num_players, 1)
        super().__init__("random rollouts", dataclasses.replace(_RANDOM_ROLLOUTS, depth=depth))

    def _plan(self, env: Env) -> tuple[_Plan, tuple[()]]:
        return _Plan(_uniform_evaluator, None, self.config, None), ()


def _uniform_evaluator(env: Env, _: None) -> Evaluate:
    def evaluate(states: State, actions: Array, keys: Array) -> tuple[Array, Array]:
        # Just enough noise to shuffle the moves, where there are more than can be considered.
        logits = jax.vmap(lambda key: jax.random.uniform(key, actions.shape[1:]))(keys) / 1000
        lead = pick(jax.vmap(lambda state: leads(env, state))(states), states.current_player)
        return logits, reward_scale(env) * jnp.tanh(lead)

    return evaluate
