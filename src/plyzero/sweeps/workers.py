"""Where trials run: in processes here, one a device, or in Slurm jobs."""

import inspect
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
import submitit
from submitit.slurm import slurm

from envs_jax.inputs import InputError, PathLike, suggest
from plyzero import runtime
from plyzero.common.options import spelling
from plyzero.store.atomic import write_json
from plyzero.sweeps import worker
from plyzero.sweeps.folder import StoredArm
from plyzero.sweeps.plan import TrialSpec
from plyzero.sweeps.preflight import Preflight
from plyzero.sweeps.trials import TrialFolder, read_json

_WORKER = [sys.executable, "-m", "plyzero.sweeps.worker"]
# The seconds between two calls of `squeue` for a job that seems to be running.
_SQUEUE_SECONDS = 20
# SIGKILL, which the module `signal` does not name on every system.
_KILLED = -9
_SLURM_WORKERS = 8


def preflight(spec: TrialSpec, is_new: bool, known: list[StoredArm], file: PathLike) -> Preflight:
    """Checks a sweep in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "preflight.json")
        write_json(path, msgspec.to_builtins([spec, is_new, known]))
        if status := subprocess.run([*_WORKER, "preflight", path]).returncode:
            raise InputError(f"{file}: the check of the game {_ending(status)}")
        answer: Preflight | str = read_json(path, Preflight | str)  # type: ignore[arg-type]
    if isinstance(answer, str):
        raise InputError(f"{file}: {answer}")
    return answer


class LocalWorkers:
    """Processes that each see one accelerator, or have one core if there is none to spare."""

    def __init__(self, count: int | None, platform: str, devices: int, timed: bool = False) -> None:
        self._platform, self._devices = platform, runtime.cores() if platform == "cpu" else devices
        self.count = count or self._devices
        if platform != "cpu" and self.count > devices:
            raise InputError(f"{self.count} workers need a {platform} each; there are {devices}")
        if timed and self.count > self._devices:  # The last trials would have more of a core.
            raise InputError(
                f"with minutes, {self.count} workers need a core each; there are {self._devices}"
            )

    def environment(self, slot: int) -> dict[str, str]:
        """The variables that give a slot its own device."""
        if self._platform == "gpu":
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            return {"CUDA_VISIBLE_DEVICES": visible.split(",")[slot] if visible else str(slot)}
        if self._platform == "tpu":
            bounds = dict.fromkeys(("TPU_CHIPS_PER_PROCESS_BOUNDS", "TPU_PROCESS_BOUNDS"), "1,1,1")
            return bounds | {"TPU_VISIBLE_CHIPS": str(slot)}
        return {}

    def start(self, trial: TrialFolder, slot: int) -> "_Process":
        with trial.log_file.open("ab") as log:
            process = subprocess.Popen(
                [*_WORKER, "local", trial.path],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | self.environment(slot),
                start_new_session=True,  # Ctrl-C goes to the sweep, which passes it on once.
            )
        fills_the_machine = self._platform == "cpu" and self.count == self._devices
        if fills_the_machine and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(process.pid, [sorted(os.sched_getaffinity(0))[slot]])
        return _Process(process)


class _Process:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process

    def ending(self) -> str | None:
        """How the worker ended, or None while it runs."""
        if (status := self._process.poll()) is None:
            return None
        self.wait()
        return _ending(status)

    def stop(self) -> None:
        """Asks it to save and leave."""
        self._process.terminate()

    def wait(self) -> None:
        self._process.wait()
        self._process.communicate()


def _ending(status: int) -> str:
    if status == _KILLED:
        return "was killed, as happens when memory runs out"
    return f"died of signal {-status}" if status < 0 else f"left with status {status}"


class SlurmWorkers:
    """One job a trial. The sweep, not Slurm, starts again a job that was cut short."""

    def __init__(self, count: int | None, options: Mapping[str, Any], file: PathLike) -> None:
        self.count = count or _SLURM_WORKERS
        self._options = {spelling(key): value for key, value in options.items()}
        known = inspect.signature(slurm._make_sbatch_string).parameters
        known_names = set(known) - {"command", "folder", "map_count", "nodes", "ntasks_per_node"}
        for key in self._options.keys() - known_names:
            hint = suggest(key, sorted(known_names))
            raise InputError(f"{file}, [slurm]: unknown option {key!r}; {hint}")
        if not shutil.which("sbatch"):
            raise InputError(f"{file}: [slurm] needs sbatch, which is not on this machine")

    @property
    def platform(self) -> Literal["cpu", "gpu"]:
        """What the jobs ask for. The machine that submits them may have none of it."""
        asked = " ".join([*self._options, str(self._options.get("gres"))])
        return "gpu" if "gpu" in asked else "cpu"

    def start(self, trial: TrialFolder, slot: int) -> "_SlurmJob":
        logs, note = trial.path / "slurm", trial.path / "slurm" / "latest"
        if note.exists() and _queued(number := note.read_text(encoding="utf-8")):
            return _SlurmJob(number, logs)  # It outlived a sweep that was killed.
        executor = submitit.SlurmExecutor(logs, max_num_timeout=0)
        more = {"no_requeue": True, **self._options.get("additional_parameters", {})}
        defaults = {"job_name": "plyzero", "time": 60, "stderr_to_stdout": True}
        executor.update_parameters(**defaults | self._options | {"additional_parameters": more})
        try:
            # The job's own process is the worker, so it has the job's environment and signals.
            job = executor.submit(worker.as_slurm_job, str(trial.path.resolve()))
        except submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from None
        note.write_text(job.job_id, encoding="utf-8")
        return _SlurmJob(job.job_id, logs)


class _SlurmJob:
    """It asks `squeue`, since submitit's own way needs an accounting database."""

    def __init__(self, number: str, logs: Path) -> None:
        self._number, self._logs, self._asked_at = number, logs, time.monotonic()

    def ending(self) -> str | None:
        # submitit leaves this file as a job ends. Until then the controller is seldom asked.
        ended = (self._logs / f"{self._number}_0_result.pkl").exists()
        if time.monotonic() - self._asked_at < (1 if ended else _SQUEUE_SECONDS):
            return None
        self._asked_at = time.monotonic()
        return None if _queued(self._number) else f"ended early as Slurm job {self._number}"

    def stop(self) -> None:
        subprocess.run(["scancel", self._number], capture_output=True)

    def wait(self) -> None:
        """Slurm gives a cancelled job time to save."""


Workers = LocalWorkers | SlurmWorkers
Job = _Process | _SlurmJob


def _queued(number: str) -> bool:
    """A controller that does not answer is taken to have the job still."""
    asked = subprocess.run(["squeue", "-h", "-o%i", f"-j{number}"], capture_output=True, text=True)
    return "Invalid job id" not in asked.stderr if asked.returncode else bool(asked.stdout.strip())
