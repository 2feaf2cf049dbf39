"""A real Slurm on this machine, for the tests and the benchmark.

    with Cluster(nodes=2) as cluster, cluster.daemon(slurm_workers=2) as daemon:
        print(cluster.queue())

It has its state in a temporary folder and a loopback network of its own, so it meets no other Slurm. That takes root.
Its `commands` folder has an srun and others that enter that network.
"""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import KILND, Daemon, wait_for

SEARCH_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
COMMANDS = ("srun", "scancel", "squeue", "scontrol", "sinfo")
UNSHARE = ("unshare", "--net", "--uts")
# Slurm finds no address at all on a machine that has only 127.0.0.1.
NETWORK = "hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo"
CONFIGURATION = """\
ClusterName=raykiln
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_min_interval=0,batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
KillWait=2
GresTypes=gpu
NodeName=node[1-{nodes}] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[7001-{last_port}] CPUs={cpus} Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES MaxTime=120
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def cpu_seconds(pids: list[int]) -> float:
    ticks = (Path(f"/proc/{pid}/stat").read_text().split()[13:15] for pid in pids)
    return sum(int(user) + int(system) for user, system in ticks) / os.sysconf("SC_CLK_TCK")


class NoClusterError(Exception):
    """Slurm cannot run on this machine."""


def _why_no_cluster() -> str | None:
    programs = ("munged", "slurmctld", "slurmd", "ip", "nsenter", *COMMANDS)
    if missing := [name for name in programs if not shutil.which(name, path=SEARCH_PATH)]:
        return f"Slurm's test needs {', '.join(missing)}"
    if os.geteuid() != 0:
        return "Slurm's test needs root"
    trial = subprocess.run([*UNSHARE, "sh", "-c", NETWORK], env={"PATH": SEARCH_PATH}, capture_output=True, text=True)
    return f"Slurm's test needs namespaces: {trial.stderr.strip()}" if trial.returncode else None


class Cluster:
    """Each node has one pretended GPU, and takes as many workers as it has `cpus`."""

    def __init__(self, nodes: int = 2, cpus: int = 1) -> None:
        self.nodes = [f"node{number}" for number in range(1, nodes + 1)]
        self._cpus = cpus

    def __enter__(self) -> Cluster:
        if reason := _why_no_cluster():
            raise NoClusterError(reason)
        with ExitStack() as self._stack:
            self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="raykiln-slurm-")))
            self.commands = self.folder / "commands"
            self._environment = {"PATH": SEARCH_PATH, "SLURM_CONF": str(self.folder / "slurm.conf")}
            try:
                self._start()
            except (TimeoutError, subprocess.CalledProcessError) as error:
                last_lines = [line for log in self.folder.glob("*.log") for line in log.read_text().splitlines()[-2:]]
                raise NoClusterError(f"Slurm does not start here: {error}: {last_lines}") from error
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            self.clear()

    def run(self, command: str, *arguments: object) -> str:
        line = [str(self.commands / command), *map(str, arguments)]
        return subprocess.run(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True).stdout

    def queue(self) -> list[str]:
        """The state of each job, such as "PENDING"."""
        return sorted(self.run("squeue", "--noheader", "--format=%T").split())

    def clear(self) -> None:
        self.run("scancel", "--user=root")
        wait_for(lambda: not self.queue(), "Slurm's jobs to end")

    def daemon(self, devices: str = "cpu", program: Path = KILND, **settings: object) -> Daemon:
        """One with a pool of CPU workers here."""
        pool = {"slurm_workers": len(self.nodes), "slurm_spool": self.folder / "spool", "slurm_cpu": "yes"}
        wrapper = ["env", f"PATH={self.commands}:{os.environ['PATH']}"]
        return Daemon(devices, wrapper=wrapper, settings=pool | settings, program=program)

    def _launch(self, name: str, *command: str) -> subprocess.Popen[bytes]:
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(command, env=self._environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def _write_files(self) -> None:
        folder, count = self.folder, len(self.nodes)
        text = CONFIGURATION.format(folder=folder, nodes=count, last_port=7000 + count, cpus=self._cpus)
        (folder / "slurm.conf").write_text(text)
        (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\n")
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        (folder / "munge.key").chmod(0o600)
        for name in ("commands", "state", *self.nodes):
            (folder / name).mkdir()

    def _start(self) -> None:
        self._write_files()
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munged = ["munged", "--foreground", "--force", f"--socket={self.folder}/munge.socket", *files]
        holder = self._launch("munged", *UNSHARE, "sh", "-c", f'{NETWORK} && exec "$@"', "sh", *munged)
        wait_for((self.folder / "munge.socket").exists, "munged to start", 10)
        enter = ["nsenter", f"--target={holder.pid}", "--net", "--uts"]
        for name in COMMANDS:
            script = f'#!/bin/sh\nSLURM_CONF={self.folder}/slurm.conf exec {" ".join(enter)} /usr/bin/{name} "$@"\n'
            (self.commands / name).write_text(script)
            (self.commands / name).chmod(0o700)
        self._launch("slurmctld", *enter, "slurmctld", "-D")
        self.run("sinfo")
        for node in self.nodes:
            self._launch(node, *enter, "slurmd", "-D", "-N", node)
        wait_for(lambda: self.run("sinfo", "--noheader", "--format=%T") == "idle\n", "Slurm's nodes to be idle", 20)
