"""All the options of a training run, and the changes that users make to them."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from envs_jax.inputs import InputError, PathLike, read_toml
from plyzero.algorithms import Algorithm, AlphaZero, MirrorDescent, OfflineAlgorithm
from plyzero.algorithms.config import Count, LearningConfig, Weight
from plyzero.common.options import Range, option_values, override, spelling
from plyzero.search import Selection

# A step can be neither interrupted nor saved, and shows nothing until it ends.
_MOST_UPDATES, _MOST_POSITIONS = 100_000, 2**26
# A table with all of these records a whole config, as a sweep's `best.toml` does.
_SIGNS_OF_A_WHOLE = {"search.rule", "search.value_scale", "search.exploration"}
# Such a table may be older than these options, and then it must not take them from a preset.
_BEFORE_THEY_WERE = {"network.pointwise": False, "learner.window": 1.0}


@dataclasses.dataclass(frozen=True)
class EvaluationConfig:
    """The matches that track progress, on validation starts."""

    #: Steps between evaluations.
    every: Count = 50
    #: Games against each opponent. 0 plays none.
    games: Annotated[int, Range(0, 100_000)] = 128
    #: With 0 the policy plays alone, which is quick but understates the agent.
    sims: Annotated[int, Range(0, 100_000)] = 0
    #: Agents, separated by spaces. The agent of the evaluation before is played too.
    opponents: str = "random greedy"
    #: The most agents of evaluations to keep. They are spread evenly over the run.
    history: Annotated[int, Range(2)] = 64


@dataclasses.dataclass(frozen=True)
class TrainConfig(LearningConfig):
    """All the options."""

    algorithm: Algorithm = dataclasses.field(default_factory=AlphaZero)
    evaluation: EvaluationConfig = dataclasses.field(default_factory=EvaluationConfig)
    #: The time between checkpoints. It is longer where they are large or slow to write.
    checkpoint_seconds: Weight = 60.0

    @property
    def offline(self) -> bool:
        """Whether the positions come from a dataset."""
        return isinstance(self.algorithm, OfflineAlgorithm)

    @property
    def step_shape(self) -> tuple[int, int]:
        """The rows and columns that a step's positions fill in the replay buffer."""
        if self.offline:
            return self.dataset.updates, self.learner.batch
        return self.selfplay.chunk, self.selfplay.games

    @property
    def positions_per_step(self) -> int:
        return self.step_shape[0] * self.step_shape[1]

    @property
    def updates_per_step(self) -> int:
        return max(round(self._updates_asked_for), 1)

    @property
    def keeps_one_step(self) -> bool:
        """Whether the replay buffer holds only the latest step, which is learned in order."""
        return self.offline or self.algorithm.on_policy

    @property
    def replay_rows(self) -> int:
        steps = 1 if self.keeps_one_step else -(-self.learner.replay // self.positions_per_step)
        return steps * self.step_shape[0]

    @property
    def evaluations_per_position(self) -> int:
        """The most passes through the network that collecting a position is expected to take."""
        return 0 if self.offline else 1 + self.algorithm.searches * self.search.sims

    def check(self, devices: int) -> None:
        """Refuses options that cannot work together."""
        if self.algorithm.searches and self.search.sims == 0:
            raise InputError("search.sims must be at least 1: training learns from the search")
        if (positions := self.selfplay.games * self.selfplay.chunk) > _MOST_POSITIONS:
            raise InputError(
                f"selfplay.games times selfplay.chunk is {positions:,} positions a step, "
                f"and the limit is {_MOST_POSITIONS:,}"
            )
        if self._updates_asked_for > _MOST_UPDATES:
            raise InputError(
                f"{'dataset.updates' if self.offline else 'learner.reuse'} makes "
                f"{self._updates_asked_for:.3g} updates a step, and the limit is {_MOST_UPDATES:,}"
            )
        for name, size in (
            ("selfplay.games", self.selfplay.games),
            ("learner.batch", self.learner.batch),
        ):
            if size % devices:
                raise InputError(f"{name} is {size}, which {devices} devices cannot share equally")

    def table(self) -> dict[str, Any]:
        """The options as they are stored: nested tables, which `configure` takes."""
        table: dict[str, Any] = {}
        for option, value in option_values(self).items():
            group, dot, name = option.partition(".")
            value = list(value) if isinstance(value, tuple) else value
            table[group] = table.get(group, {}) | {name: value} if dot else value
        return table

    @property
    def _updates_asked_for(self) -> float:
        reuse = 1 if self.offline else self.learner.reuse
        return self.positions_per_step * reuse / self.learner.batch


ConfigLike = TrainConfig | Mapping[str, Any] | PathLike
#: What a user may ask for: one change, or several to apply in turn.
Changes = ConfigLike | Sequence["Changes"] | None


class _Change(NamedTuple):
    source: PathLike
    table: Mapping[str, Any]
    whole: TrainConfig | None = None

    @property
    def is_whole(self) -> bool:
        return flatten(self.table).keys() >= _SIGNS_OF_A_WHOLE

    @property
    def chosen(self) -> set[str]:
        """The options that somebody picked out, which a whole config does not."""
        return set() if self.is_whole else set(flatten(self.table))


def configure(base: TrainConfig, *changes: Changes) -> TrainConfig:
    """Applies whole configs, mappings, TOML files and lists of those in turn, checking each."""
    for change in _read(changes):
        source, table, whole = change
        # A whole config's options of another algorithm or network mean nothing to this one.
        other = [
            part
            for part in ("algorithm", "network")
            if whole and type(getattr(whole, part)) is not type(getattr(base, part))
        ]
        if change.is_whole:
            newer = _BEFORE_THEY_WERE.keys() & option_values(base).keys()
            base = override(base, {name: _BEFORE_THEY_WERE[name] for name in newer}, source)
        base = override(base, {k: v for k, v in table.items() if k not in other}, source)
    return base


def named_options(changes: Changes) -> set[str]:
    """The options that the changes set."""
    return {name for change in _read(changes) for name in flatten(change.table)}


def algorithm_implied(changes: Changes) -> type[Algorithm] | Algorithm | None:
    """That of the last whole config, or AlphaZero if they name options that only it reads."""
    if wholes := [change.whole for change in _read(changes) if change.whole]:
        return wholes[-1].algorithm
    named = named_options(changes)
    if any(option.startswith("algorithm.") for option in named):
        return None
    return AlphaZero if any(map(belongs_to_alphazero, named)) else None


def belongs_to_alphazero(option: str) -> bool:
    """Whether an algorithm that does not search would never read this option."""
    groups = "search.", "selfplay.td_lambda", "selfplay.shaping"
    return option.startswith(groups) and option != "search.slots"


def refuse_unused(base: TrainConfig, changes: Changes, selection: Selection | None = None) -> None:
    """Refuses options that the run would never read. A later change may switch the rule."""
    final = configure(base, changes)
    for change in _read(changes):
        base = configure(base, change.whole or change.table)
        chosen = sorted(change.chosen)
        if not (final.algorithm.searches or final.offline):
            for option in filter(belongs_to_alphazero, chosen):
                name = type(final.algorithm).__name__
                raise InputError(f"{change.source}: {option} does nothing: {name} does not search")
        of_search = [name[7:] for name in chosen if name.startswith("search.")]
        try:
            base.search.check_given(of_search, change.source, selection)
        except InputError:
            final.search.check_given(of_search, change.source, selection)


def continued(config: TrainConfig, named: set[str], updates: int) -> TrainConfig:
    """The options for weights that have had that many updates. Those that a user named stand.

    Such weights need no shaping and no imitation, and the rate goes on along its schedule from
    where they left it.
    """
    options = config.learner
    share = max(1 / (1 + updates / options.decay_updates), options.decay_floor)
    changes: dict[str, float] = {"selfplay.shaping": 0}
    if isinstance(config.algorithm, MirrorDescent):
        changes["algorithm.imitation_steps"] = 0
    if "learner.learning_rate" not in named:
        changes["learner.learning_rate"] = options.learning_rate * share
        changes["learner.decay_updates"] = min(options.decay_updates + updates, 2**30)
        changes["learner.decay_floor"] = options.decay_floor / share
    return configure(config, {k: v for k, v in changes.items() if k not in named})


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested options, by their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = prefix + spelling(key)
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def _read(changes: Changes) -> Iterator[_Change]:
    if isinstance(changes, TrainConfig):
        yield _Change("config", changes.table(), changes)
    elif isinstance(changes, Mapping):
        yield _Change("config", changes)
    elif isinstance(changes, Sequence) and not isinstance(changes, str):
        for change in changes:
            yield from _read(change)
    elif changes is not None:
        yield _Change(changes, read_toml(changes))
