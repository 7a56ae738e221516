"""The manual's profile on a real SLURM, whose one node is this machine."""

import ipaddress
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.workflow.runs import QUICK, Run

CONFIG_FILE = Path("/etc/slurm/slurm.conf")  # job steps look nowhere else
CONFIG = """\
ClusterName=local
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName={host} NodeAddr={address} CPUs=16 RealMemory=20000
PartitionName=main Nodes=ALL Default=YES State=UP
"""
PROFILE = ["--profile", "config/profiles/slurm", "--retries", "0"]
WITHOUT_ACCOUNTING = ["--slurm-status-command", "squeue", "--slurm-no-account"]
WITHOUT_WAITING = [
    "--seconds-between-status-checks=1",
    "--slurm-init-seconds-before-status-checks=1",
]
STUDY = "demo/always_active"


def free_ports(address):
    with socket.create_server((address, 0)) as first, socket.create_server((address, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.strip()


def wait_until(is_done, what):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)


@contextmanager
def daemon(*command):
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.terminate()


def cancel_jobs():
    output_of("scancel", "--user=root")
    wait_until(lambda: not output_of("squeue", "--noheader"), "the jobs to end")


@pytest.fixture
def address():
    """SLURM listens at the address of the machine's name."""
    try:
        found = socket.gethostbyname(socket.gethostname())
    except socket.gaierror:
        pytest.skip("this machine's name has no address")
    if not ipaddress.ip_address(found).is_loopback:
        pytest.skip("this machine's name has no loopback address")
    return found


@pytest.fixture
def slurm(address, monkeypatch):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.skip("needs munge, slurmctld, slurmd and slurm-client")
    if os.geteuid() != 0:
        pytest.skip("only root can start SLURM")
    if os.path.lexists(CONFIG_FILE):
        pytest.skip(f"{CONFIG_FILE} belongs to another SLURM")
    monkeypatch.setenv("SLURM_CONF", str(CONFIG_FILE))

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))  # short, as sockets need it
        host = socket.gethostname().split(".")[0]
        config = CONFIG.format(host=host, address=address, ports=free_ports(address), folder=folder)
        with CONFIG_FILE.open("x") as file:
            stack.callback(CONFIG_FILE.unlink)
            file.write(config)

        key = folder / "munge.key"
        key.touch(mode=0o600)
        key.write_bytes(os.urandom(128))
        munge = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(daemon("munged", "-F", "-f", f"--socket={folder}/munge.sock", *munge))
        wait_until((folder / "munge.sock").exists, "munged")
        stack.enter_context(daemon("slurmctld", "-D"))
        stack.enter_context(daemon("slurmd", "-D"))
        wait_until(lambda: output_of("sinfo", "--noheader", "--format=%t") == "idle", "the node")
        stack.callback(cancel_jobs)
        yield


@pytest.mark.slow
def test_the_profile_gives_the_tables_of_a_local_run(slurm, tmp_path):
    """With a side study, so that every rule that takes several threads is sent to the cluster."""
    config = QUICK | {"dataset": "demo", "coverage": {"perturbations": [2], "repeats": 2}}
    cluster = Run(tmp_path / "cluster", config)
    output = cluster(*PROFILE, *WITHOUT_ACCOUNTING, *WITHOUT_WAITING, cores=8)
    assert output.endswith(f"results/{STUDY}/report.html\n")
    sent = output_of("squeue", "--noheader", "--states=all", "--format=%T:%C").split()
    assert set(sent) == {f"COMPLETED:{threads}" for threads in (1, 3, 4, 5, 8)}

    local = Run(tmp_path / "local", config)
    local()
    assert len(local.tables(STUDY)) > 15
    assert cluster.tables(STUDY) == local.tables(STUDY)
