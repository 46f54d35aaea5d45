"""Running the trainer in a run folder: the log, checkpoints, signals and when to stop."""

import contextlib
import dataclasses
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import jax

from envs_jax import InputError
from plyzero import algorithms
from plyzero.search.stored import rule_header
from plyzero.store.agents import read_agent, save_agent
from plyzero.store.atomic import write_atomically
from plyzero.store.runs import RunFolder
from plyzero.training import checkpoints, hosts
from plyzero.training.parts import name_in
from plyzero.training.trainer import BrokenInvariant, Metrics, Trainer, TrainState

#: Takes the files of the agent to judge and of an earlier one. Yields metrics a match at a time.
Evaluation = Callable[[Path, Path], Iterator[Metrics]]
_TOTALS = ("training_seconds", "games", "positions", "evaluations", "updates")


class DivergenceError(RuntimeError):
    """A metric stopped being finite, or the game broke an invariant. The checkpoint is kept."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


@dataclasses.dataclass(frozen=True)
class Budget:
    """How much more to train: whichever of these runs out first."""

    steps: float = math.inf
    seconds: float = math.inf
    #: Of self-play and learning alone.
    training_seconds: float = math.inf
    began: float = dataclasses.field(default_factory=time.monotonic)

    def used(self, steps: int, trained: float = 0.0) -> float:
        """The share that is spent after this many steps, and seconds of training."""
        elapsed = time.monotonic() - self.began
        return max(steps / self.steps, elapsed / self.seconds, trained / self.training_seconds)


def start(trainer: Trainer, folder: RunFolder, state: TrainState, updates: int = 0) -> None:
    """Writes a new run's first checkpoint, of weights that have had that many updates."""
    progress = {"step": 0, "seconds": 0.0, **dict.fromkeys(_TOTALS, 0), "updates": updates}
    with checkpoints.Checkpointer(folder) as checkpointer:
        _save(trainer, folder, checkpointer, state, progress)
        checkpointer.finish()
    if hosts.leads():
        _save_agent(trainer, folder.history_file(0), state, progress)


def run(
    trainer: Trainer,
    folder: RunFolder,
    budget: Budget,
    evaluate: Evaluation,
    on_step: Callable[[Metrics], None],
    on_start: Callable[[list[Metrics]], None] = lambda log: None,
    on_first_step: Callable[[int], None] = lambda first_step: None,
) -> None:
    """Trains from the folder's checkpoint until the budget is spent or a signal comes.

    Every process calls it, and the first alone evaluates, logs and calls the listeners. Whatever
    one process can see and another cannot, a clock or a signal, is put to them all.

    `on_start` gets the log so far. `on_first_step` gets the checkpoint's step, once the trainer has
    made another and before anything of that is written.
    """
    state, progress = checkpoints.load(trainer, folder)
    log = folder.rewind_log(progress["step"]) if hosts.leads() else []
    progress.setdefault("training_seconds", log[-1]["training_seconds"] if log else 0.0)
    if hosts.leads():
        on_start(log)
    del log
    first_step, earlier_seconds = progress["step"], progress["seconds"]
    earlier_training = progress["training_seconds"]

    def report(metrics: Metrics, evaluates: bool) -> None:
        try:
            if evaluates:
                _save_agent(trainer, folder.history_file(step), state, progress)
                metrics |= trainer.validate(state)
                for scores in evaluate(folder.history_file(step), _earlier_agent(folder, step)):
                    metrics |= scores
                    if signals:
                        break
                folder.thin_history(step, trainer.config.evaluation.history)
        finally:
            folder.log(progress | metrics)
        on_step(progress | metrics)

    with (
        _deferred_signals() as signals,
        checkpoints.Checkpointer(folder, first_step) as checkpointer,
    ):
        finished = failed = stopped_by = 0
        failure: BaseException | None = None
        while not (finished or failed or stopped_by):
            state, metrics = _step(trainer, folder, state)
            step = progress["step"] + 1
            if bad := [name for name, value in metrics.items() if not math.isfinite(value)]:
                checkpointer.finish()
                raise DivergenceError(
                    f"{folder}: {bad[0]} is not finite at step {step}; "
                    f"the checkpoint of step {checkpointer.saved_step} is kept"
                )
            progress = {
                "step": step,
                "seconds": earlier_seconds + time.monotonic() - budget.began,
                **{name: progress[name] + metrics.pop(name) for name in _TOTALS},
            }
            trained = progress["training_seconds"] - earlier_training
            (finished,) = hosts.all_max(budget.used(step - first_step, trained) >= 1)
            if hosts.leads():
                if step == first_step + 1:
                    on_first_step(first_step)
                evaluates = finished or step % trainer.config.evaluation.every == 0
                try:
                    report(metrics, bool(evaluates) and not signals)
                except BaseException as error:
                    failure = error  # The step itself is sound, so it is saved first.
            failed, stopped_by, due, busy = hosts.all_max(
                failure is not None,
                signals[0] if signals else 0,
                checkpointer.due(state, trainer.config.checkpoint_seconds),
                checkpointer.busy,
            )
            if not busy:
                checkpointer.finish()
            if finished or failed or stopped_by or (due and not busy):
                _save(trainer, folder, checkpointer, state, progress)
        checkpointer.finish()
        # A signal that came during that save must still stop whatever runs this.
        (stopped_by,) = hosts.all_max(signals[0] if signals else 0)
    if failed:
        raise failure or hosts.HostError(f"process 0 failed; go on with --resume {folder}")
    if stopped_by:
        message = f"stopped and saved at step {progress['step']}; go on with --resume {folder}"
        raise Interrupted(message, stopped_by)


def _earlier_agent(folder: RunFolder, step: int) -> Path:
    """The latest sound agent of an evaluation before this one."""
    for earlier in sorted((n for n in folder.history_steps() if n < step), reverse=True):
        with contextlib.suppress(InputError):
            return read_agent(folder.history_file(earlier)).path
    return folder.history_file(step)


def _step(trainer: Trainer, folder: RunFolder, state: TrainState) -> tuple[TrainState, Metrics]:
    try:
        return trainer.step(state)
    except BrokenInvariant as broken:
        file = folder.path / "broken_invariant.txt"
        if hosts.leads():
            write_atomically(file, broken.snapshot.encode())
        raise DivergenceError(
            f"{file}: action {broken.action} from this position breaks the invariant "
            f"{broken.rule!r}; the last checkpoint is kept"
        ) from None


def _save(
    trainer: Trainer,
    folder: RunFolder,
    checkpointer: checkpoints.Checkpointer,
    state: TrainState,
    progress: Metrics,
) -> None:
    # In this order the agent is never older than the checkpoint.
    if hosts.leads():
        _save_agent(trainer, folder.agent_file, state, progress)
    checkpointer.begin(state, progress)


def _save_agent(trainer: Trainer, path: Path, state: TrainState, progress: Metrics) -> None:
    env, config, own_rule = trainer.env, trainer.config, trainer.parts.selection
    details: Metrics = {"search": config.algorithm.play_options(env, config), "selection": None}
    if own_rule is not None:
        details = rule_header(own_rule)
    details["algorithm"] = name_in(algorithms.BUILT_IN, config.algorithm)
    details |= {"reward_scale": trainer.reward_scale, "progress": progress}
    path.parent.mkdir(exist_ok=True)
    save_agent(path, env, trainer.network, jax.device_get(state.weights.averaged), **details)


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collects Ctrl-C and SIGTERM so that the step can finish. A second Ctrl-C acts at once."""
    received: list[int] = []
    first_at = 0.0

    def note(number: int) -> None:
        # `timeout` and job schedulers signal both a process and its group, an instant apart.
        nonlocal first_at
        if received and number == signal.SIGINT and time.monotonic() - first_at > 0.2:
            raise KeyboardInterrupt
        first_at = first_at or time.monotonic()
        received.append(number)

    with on_stop_signals(note):
        yield received


@contextlib.contextmanager
def on_stop_signals(handle: Callable[[int], None]) -> Iterator[None]:
    """Hands Ctrl-C and SIGTERM to a function, which only the main thread can do."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: signal.signal(number, lambda n, _: handle(n)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
