"""Which ways of looking ahead a game allows."""

from envs_jax import Env
from envs_jax.breaches import ContractError
from envs_jax.lookahead import check_look_ahead
from envs_jax.traits import traits


def can_look_ahead(env: Env) -> bool:
    """Whether a player can look ahead without seeing a secret, as `greedy` and all searches do.

    Ask outside `jit`.
    """
    try:
        check_look_ahead(env)
    except ContractError:
        return False
    return True


def suits_tree_search(env: Env) -> bool:
    """Whether one value serves every player: there is one, or two whose rewards sum to zero."""
    return env.num_players == 1 or (env.num_players == 2 and traits(env).zero_sum)


def is_won_or_lost(env: Env) -> bool:
    """Whether two players play for a win of 1, and not for a score that has no known limit."""
    return env.num_players == 2 and traits(env).reward_scale == 1
