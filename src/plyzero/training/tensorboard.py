"""A copy of a run's log for TensorBoard."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from envs_jax.extras import needs_extra
from plyzero.store.runs import RunFolder
from plyzero.training.loop import Metrics

if TYPE_CHECKING:
    from tensorboardX import SummaryWriter


def writer_class() -> "type[SummaryWriter]":
    """Raises InputError if the extra is missing."""
    with needs_extra("tensorboard", "logging to TensorBoard"):
        from tensorboardX import SummaryWriter
    writer: type[SummaryWriter] = SummaryWriter
    return writer


@contextlib.contextmanager
def mirror(folder: RunFolder, log: list[Metrics]) -> Iterator[Callable[[Metrics], None]]:
    """Writes the log so far afresh, so that no step is there twice, and yields `add(entry)`."""
    for earlier in folder.path.glob("tensorboard/events.out.tfevents.*"):
        earlier.unlink()
    with writer_class()(str(folder.path / "tensorboard"), flush_secs=10) as writer:

        def add(entry: Metrics) -> None:
            for name, value in entry.items():
                scalar = value["score"] if isinstance(value, dict) else value
                group = name.partition("_")[0]
                tag = name.replace("_", "/", 1) if group in ("score", "loss", "return") else name
                writer.add_scalar(tag, scalar, entry["step"])
                if isinstance(value, dict) and "reward" in value:
                    writer.add_scalar(f"reward/{name[6:]}", value["reward"], entry["step"])

        for entry in log:
            add(entry)
        yield add
