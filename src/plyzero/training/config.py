"""The options of a training run, and the presets that fill them in."""

import dataclasses
import importlib.resources
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

import jax

from envs_jax.inputs import InputError, PathLike, read_toml
from plyzero.common.options import Range, override, spelling
from plyzero.networks import NetworkConfig
from plyzero.search import SearchConfig

Count = Annotated[int, Range(1, 2**30)]
Share = Annotated[float, Range(0, 1)]
Weight = Annotated[float, Range(0)]
# A step can be neither interrupted nor saved, and shows nothing until it ends.
_MOST_UPDATES, _MOST_POSITIONS = 100_000, 2**26


@dataclasses.dataclass(frozen=True)
class SelfPlayConfig:
    """How games are made."""

    #: Games at once, over all devices.
    games: Count = 128
    #: Decisions in each of them in one step.
    chunk: Count = 16
    #: 0 learns from the search's values alone. 1 learns from outcomes alone, so a position waits
    #: for its game to end.
    td_lambda: Share = 0.8
    #: Value targets treat the game as ending with this chance at each decision, with its heuristic
    #: as the reward. That gives long games a signal early. After n steps the chance is divided by
    #: 1 + n / shaping_steps, so that in the end only results count.
    shaping: Share = 0.0
    shaping_steps: Count = 100
    #: The share of games that start with the game's random opening, if it has one.
    random_openings: Share = 0.5


@dataclasses.dataclass(frozen=True)
class LearnerConfig:
    """How the network learns. An update is one batch."""

    #: Positions an update, over all devices.
    batch: Count = 128
    #: How many times a position is drawn, on average.
    reuse: Annotated[float, Range(0.001)] = 3.0
    #: Positions kept, over all devices. It is rounded up to whole steps.
    replay: Count = 100_000
    #: `muon` orthogonalises the updates of weight matrices, and leaves the rest to AdamW.
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: Weight = 3e-3
    warmup_updates: Annotated[int, Range(0, 2**30)] = 50
    #: After n updates the learning rate is divided by 1 + n / decay_updates.
    decay_updates: Count = 10_000
    #: The share of the learning rate below which it never decays.
    decay_floor: Share = 0.1
    weight_decay: Weight = 1e-2
    value_weight: Weight = 1.0
    auxiliary_weight: Weight = 0.5
    #: The agent is a running mean of the weights, which keeps this share at each update.
    averaging: Annotated[float, Range(0, 0.99999)] = 0.99
    #: Show each position under a random symmetry of the game.
    augment: bool = True


@dataclasses.dataclass(frozen=True)
class DatasetConfig:
    """How recorded games are learned from, in a run that has a dataset."""

    #: Updates a step. Each is a batch of positions that this epoch has not yet used.
    updates: Count = 32
    #: Positions of the validation split to judge at each evaluation.
    validation: Annotated[int, Range(0, 2**20)] = 4096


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
class TrainConfig:
    """All the options. A step plays one chunk of every game, and then learns."""

    network: NetworkConfig = dataclasses.field(default_factory=NetworkConfig)
    search: SearchConfig = dataclasses.field(default_factory=SearchConfig)
    selfplay: SelfPlayConfig = dataclasses.field(default_factory=SelfPlayConfig)
    learner: LearnerConfig = dataclasses.field(default_factory=LearnerConfig)
    evaluation: EvaluationConfig = dataclasses.field(default_factory=EvaluationConfig)
    checkpoint_seconds: Weight = 60.0
    dataset: DatasetConfig = dataclasses.field(default_factory=DatasetConfig)

    @property
    def positions_per_step(self) -> int:
        return self.selfplay.games * self.selfplay.chunk

    @property
    def updates_per_step(self) -> int:
        return max(round(self.positions_per_step * self.learner.reuse / self.learner.batch), 1)

    @property
    def replay_rows(self) -> int:
        """The positions kept of each of the games."""
        return -(-self.learner.replay // self.positions_per_step) * self.selfplay.chunk

    def check(self, devices: int) -> None:
        """Refuses options that cannot work together."""
        if self.search.sims == 0:
            raise InputError("search.sims must be at least 1: training learns from the search")
        if self.positions_per_step > _MOST_POSITIONS:
            raise InputError(
                f"selfplay.games times selfplay.chunk is {self.positions_per_step:,} positions a "
                f"step, and the limit is {_MOST_POSITIONS:,}"
            )
        for name, updates in (
            ("learner.reuse", self.positions_per_step * self.learner.reuse / self.learner.batch),
            ("dataset.updates", self.dataset.updates),
        ):
            if updates > _MOST_UPDATES:
                raise InputError(
                    f"{name} makes {updates:.3g} updates a step, and the limit is {_MOST_UPDATES:,}"
                )
        for name, size in (
            ("selfplay.games", self.selfplay.games),
            ("learner.batch", self.learner.batch),
        ):
            if size % devices:
                raise InputError(f"{name} is {size}, which {devices} devices cannot share equally")


ConfigLike = TrainConfig | Mapping[str, Any] | PathLike


def preset(family: str, platform: str | None = None) -> TrainConfig:
    """The options for a family of games on `cpu`, `gpu` or `tpu`; by default on the one found."""
    name = "cpu" if (platform or jax.default_backend()) == "cpu" else "accelerator"
    file = importlib.resources.files(__package__) / "presets" / f"{name}.toml"
    tables = tomllib.loads(file.read_text(encoding="utf-8"))
    config = override(TrainConfig(), tables["default"], file.name)
    return override(config, tables.get(family, {}), file.name)


def configure(base: TrainConfig, *changes: ConfigLike | Sequence[ConfigLike] | None) -> TrainConfig:
    """Applies whole configs, mappings, TOML files and lists of those in turn, checking each."""
    for source, table in _tables(changes):
        base = override(base, table, source)
    return base


def revise(base: TrainConfig, changes: Any) -> tuple[TrainConfig, set[str]]:
    """As `configure`, for what a user asks for. Also returns the options that they named."""
    named: set[str] = set()
    for source, table in _tables([changes]):
        base = override(base, table, source)
        named |= flatten(table).keys()
    outcomes_alone = "selfplay.td_lambda" in named and base.selfplay.td_lambda == 1
    if outcomes_alone and "selfplay.shaping" not in named:
        base = configure(base, {"selfplay.shaping": 0})
    return base, named


def continued(config: TrainConfig, named: set[str], updates: int) -> TrainConfig:
    """The options for weights that have had that many updates. Those that a user named stand.

    Such weights need no shaping, and the rate goes on along its schedule from where they left it.
    """
    options = config.learner
    share = max(1 / (1 + updates / options.decay_updates), options.decay_floor)
    changes: dict[str, float] = {"selfplay.shaping": 0}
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


def _tables(changes: Sequence[Any]) -> Iterator[tuple[PathLike, Mapping[str, Any]]]:
    for change in changes:
        if isinstance(change, TrainConfig):
            yield "config", dataclasses.asdict(change)
        elif isinstance(change, Mapping):
            yield "config", change
        elif isinstance(change, Sequence) and not isinstance(change, str):
            yield from _tables(change)
        elif change is not None:
            yield change, read_toml(change)
