#!/usr/bin/python3
"""Profiles one Python program with profd and with py-spy, and fails if profd misses a target. Needs root."""
import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import pprof  # noqa: E402
from support.cgroups import Cgroup  # noqa: E402
from support.daemon import Daemon  # noqa: E402
from support.pythons import DEBIAN, Python, functions  # noqa: E402

SCRIPTS = 100
DEFAULT_FREQUENCY = 49


@dataclass
class Run:
    stacks: Counter  # Of function names without their classes, which only some releases of py-spy show.
    cpu_s: float
    pauses: int

    def share(self, function):
        return 100 * sum(n for stack, n in self.stacks.items() if function in stack) / self.stacks.total()


def start_service(cgroup, python):
    process = cgroup.start(*python.workload("service", seconds=3600), stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def pauses(process):
    """The program never sleeps, so it gives up the CPU only when it is stopped."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1])


def under_profd(python, frequency, seconds):
    """The cost is the daemon's from its start, with its helpers' and the BPF program's."""
    with Cgroup() as cgroup:
        process = start_service(cgroup, python)
        before = pauses(process)
        with Daemon(cgroup=cgroup.path, capture="bpf", frequency=frequency, cpu_budget=0) as daemon:
            time.sleep(seconds)
            daemon.snapshot()
            cost, n_pauses = daemon.status()["cost"], pauses(process) - before
            samples = [sample for file in daemon.windows() for sample in pprof.read(file.path).samples]

    stacks = pprof.Profile(samples).count_by(lambda s: tuple(name.split(".")[-1] for name in functions(s)))
    print(f"profd: {stacks.total()} samples, {cost['bpf_cpu_ns'] / stacks.total() / 1000:.1f} µs each in BPF")
    return Run(stacks, cost["cpu_ns"] / 1e9, n_pauses)


def under_py_spy(py_spy, python, frequency, seconds):
    with Cgroup() as cgroup, tempfile.NamedTemporaryFile("r") as folded:
        process = start_service(cgroup, python)
        before = pauses(process)
        spy = subprocess.Popen([py_spy, "record", f"--pid={process.pid}", f"--rate={frequency}", "--format=raw",
                                f"--duration={seconds}", f"--output={folded.name}"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(spy.pid, 0)
        if status != 0:
            sys.exit("py-spy failed")

        stacks = Counter()
        for line in folded:
            frames, count = line.rsplit(" ", 1)
            stacks[tuple(frame.split(" (")[0].split(".")[-1] for frame in frames.split(";"))] += int(count)
        print(f"py-spy: {stacks.total()} samples")
        return Run(stacks, usage.ru_utime + usage.ru_stime, pauses(process) - before)


def short_scripts(python):
    """The percentage of samples without Python frames, in scripts that live 200 ms from exec to exit."""
    with Cgroup() as cgroup, Daemon(cgroup=cgroup.path, capture="bpf", frequency=DEFAULT_FREQUENCY) as daemon:
        cgroup.run(*python.workload("steady", seconds=1), stdout=subprocess.DEVNULL)
        daemon.snapshot()
        seen = {file.path for file in daemon.windows()}
        for _ in range(SCRIPTS):
            cgroup.run(python.path, "-c", "import time\nwhile time.process_time() < 0.195: sum(range(9999))")
        daemon.snapshot()
        paths = {file.path for file in daemon.windows()} - seen
        profile = pprof.Profile([sample for path in paths for sample in pprof.read(path).samples])
    return 100 - 100 * profile.count(functions) / profile.count()


def targets(options):
    python = Python(options.python)
    ours = under_profd(python, options.frequency, options.seconds)
    yield "Samples without Python frames, %", 100 * ours.stacks[()] / ours.stacks.total(), 1
    del ours.stacks[()]

    theirs = under_py_spy(options.py_spy, python, options.frequency, options.seconds)
    names = sorted({name for run in (ours, theirs) for stack in run.stacks for name in stack}, key=ours.share)
    print(f"\n{'':16} {'profd':>8} {'py-spy':>8}")
    for name in reversed(names):
        print(f"{name:16} {ours.share(name):7.1f}% {theirs.share(name):7.1f}%")
    print(f"{'CPU, s':16} {ours.cpu_s:8.2f} {theirs.cpu_s:8.2f}\n{'Pauses':16} {ours.pauses:8} {theirs.pauses:8}")

    yield "Largest difference of a share, points", max(abs(ours.share(n) - theirs.share(n)) for n in names), 3
    yield "CPU against py-spy's", ours.cpu_s / theirs.cpu_s, 1
    yield "Pauses", ours.pauses, 0
    yield "200 ms scripts without Python frames, %", short_scripts(python), 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=DEBIAN)
    parser.add_argument("--py-spy", default="py-spy")
    parser.add_argument("--frequency", type=int, default=100, help="py-spy's default")
    parser.add_argument("--seconds", type=int, default=90, help="for each profiler")
    options = parser.parse_args()
    if not shutil.which(options.py_spy):
        sys.exit(f"Cannot find {options.py_spy}. Install it with pip, or name it with --py-spy.")

    results = list(targets(options))
    print()
    for name, figure, most in results:
        print(f"{name:44} {figure:7.2f}   at most {most:g}{'' if figure <= most else '   MISSED'}")
    return any(figure > most for _, figure, most in results)


if __name__ == "__main__":
    sys.exit(main())
