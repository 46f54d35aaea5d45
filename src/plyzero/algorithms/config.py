"""The options that an algorithm can read, besides its own."""

import dataclasses
from typing import Annotated, Literal

from plyzero.common.options import Range
from plyzero.networks import NetworkConfig
from plyzero.search import SearchConfig

Count = Annotated[int, Range(1, 2**30)]
Share = Annotated[float, Range(0, 1)]
Weight = Annotated[float, Range(0)]


@dataclasses.dataclass(frozen=True)
class SelfPlayConfig:
    """How games are made."""

    #: Games at once, over all devices.
    games: Count = 128
    #: Decisions in each of them in one step.
    chunk: Count = 16
    #: 0 learns from the search's values alone. 1 learns from outcomes alone, with no shaping, so a
    #: position waits for its game to end.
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
    #: Batches come from this latest share of the steps so far, as far as `replay` keeps them.
    #: Early positions are soon stale, so the window starts small and grows, as in Wu 2019
    #: (arXiv 1902.10565).
    window: Annotated[float, Range(0.001, 1)] = 1.0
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
class LearningConfig:
    """The options that decide what is learned. A step plays a chunk of every game, then learns."""

    #: With a network of your own, these are its options.
    network: NetworkConfig = dataclasses.field(default_factory=NetworkConfig)
    search: SearchConfig = dataclasses.field(default_factory=SearchConfig)
    selfplay: SelfPlayConfig = dataclasses.field(default_factory=SelfPlayConfig)
    learner: LearnerConfig = dataclasses.field(default_factory=LearnerConfig)
    dataset: DatasetConfig = dataclasses.field(default_factory=DatasetConfig)
