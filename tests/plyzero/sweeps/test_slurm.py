"""A sweep on a real Slurm of one node, which the test starts and stops."""

import getpass
import json
import os
import shutil
import socket
import subprocess

import pytest

from plyzero.store.runs import RunFolder
from tests.conftest import ROOT
from tests.plyzero.sweeps.plans import NETWORK, SMALL, STEP, rows, write
from tests.processes import PLYZERO, finish, free_port, running, wait_for
from tests.toy import TINY

NOTES_ITS_ENVIRONMENT = """
import json, os, pathlib
seen = {name: os.environ.get(name) for name in ("FROM_SETUP", "PATH")}
pathlib.Path(__file__).with_suffix(".json").write_text(json.dumps(seen))
"""
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
SlurmctldDebug=error
SlurmdDebug=error
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=only Nodes=ALL Default=YES State=UP
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    if not all(map(shutil.which, ["slurmctld", "slurmd", "sbatch", "munged"])):
        pytest.skip("Slurm is not installed")
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().partition(".")[0]
    for name in "state", "spool":
        (folder / name).mkdir()
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    fields = {"host": host, "user": getpass.getuser(), "ports": (free_port(), free_port())}
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, **fields))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    with running("munged", "-Ff", *(f"--{flag}={folder / name}" for flag, name in files.items())):
        wait_for((folder / "munge").exists, 60)
        with running("slurmctld", "-D"), running("slurmd", "-D"):
            wait_for(lambda: ask("sinfo", "-h", "-o%T") == "idle", 120)
            yield
            ask("scancel", "--me")
            wait_for(lambda: not ask("squeue", "-h"), 120)


@pytest.mark.slow
def test_a_job_has_its_environment_saves_when_warned_and_goes_on(slurm, tmp_path):
    (tmp_path / "pile.py").write_text((ROOT / "tests/toy.py").read_text() + NOTES_ITS_ENVIRONMENT)
    options = {"partition": "only", "time": 20, "setup": ["export FROM_SETUP=yes"]}
    config, out = TINY | {"checkpoint_seconds": 1e6}, tmp_path / "out"
    # The work is endless, so that only the signals end a job.
    changes = {"game": "pile.py:Pile", "work": 10**9 * STEP, "space": {"learner.reuse": [2]}}
    file = write(tmp_path, config=config, slurm=options, **changes)
    run, latest = RunFolder(out / "trials/000/seed-0"), out / "trials/000/slurm/latest"

    def logged():
        return len(run.metrics()) if run.checkpoint_file.exists() else 0

    with running(*PLYZERO, "sweep", file, "--out", out) as sweep:
        early = wait_for(logged)
        first, job = run.metrics()[0], latest.read_text()
        ask("scancel", "--signal=USR2", job)  # As Slurm does before the time limit.
        wait_for(lambda: latest.read_text() not in (job, ""))
        warned = run.checkpoint_step()
        assert warned >= early
        wait_for(lambda: logged() > warned)
        sweep.terminate()
        assert f"trial 0: its worker ended early as Slurm job {job}" in finish(sweep, 143)
    wait_for(lambda: not ask("squeue", "-h"), 120)
    assert run.checkpoint_step() == logged() > warned and run.metrics()[0] == first
    seen = json.loads((tmp_path / "pile.json").read_text())
    assert seen == {"FROM_SETUP": "yes", "PATH": os.environ["PATH"]}


@pytest.mark.exhaustive
def test_a_whole_sweep_of_own_parts_runs_as_slurm_jobs(slurm, tmp_path):
    shutil.copy(ROOT / "examples/ppo.py", tmp_path)
    (tmp_path / "net.py").write_text(NETWORK)
    own = {"game": "tests.toy:Trio", "algorithm": "ppo.py:PPO", "network": "net.py:Net"}
    file = write(tmp_path, slurm={"partition": "only", "time": 20}, config=SMALL, **own)
    out = tmp_path / "out"
    with running(*PLYZERO, "sweep", file, "--out", out) as sweep:
        finish(sweep)
    assert [row["state"] for row in rows(out / "trials.csv")] == ["complete"] * 2
