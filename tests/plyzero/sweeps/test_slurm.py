"""A sweep on a real Slurm of one node, which the test starts and stops."""

import getpass
import os
import shutil
import socket
import subprocess

import pytest

from plyzero.store.runs import RunFolder
from tests.plyzero.sweeps.plans import STEP, rows, write
from tests.processes import PLYZERO, finish, free_port, running, wait_for
from tests.toy import TINY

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
def test_a_sweep_runs_as_slurm_jobs_and_a_cancelled_one_goes_on(slurm, tmp_path):
    config, out = TINY | {"checkpoint_seconds": 0.2}, tmp_path / "out"
    file = write(tmp_path, config=config, work=600 * STEP, slurm={"partition": "only", "time": 20})
    run = RunFolder(out / "trials/000/seed-0")
    with running(*PLYZERO, "sweep", file, "--out", out) as sweep:
        wait_for(lambda: run.checkpoint_file.exists() and run.checkpoint_step())
        first = run.metrics()[0]
        ask("scancel", job := (out / "trials/000/slurm/latest").read_text())
        said = finish(sweep)
    assert f"trial 0: its worker ended early as Slurm job {job}" in said
    assert [row["state"] for row in rows(out / "trials.csv")] == ["complete"] * 2
    assert run.metrics()[0] == first and len(run.metrics()) == 600
