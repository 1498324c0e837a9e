"""The workloads of tests/fixtures/soak, and what every run checks."""
import contextlib
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import pprof
from support.programs import build_fixture, wait_until

NUMBERED_BUILD_ID = "-Wl,--build-id=0x" + b"NNNNNN-numbered".hex()
NUMBERED_FUNCTION = re.compile(r"(work|idle)_\d{6}|work_in_thread")


@contextlib.contextmanager
def churn(cgroup, directory, kind, *, rounds=10**9, period_s=0, work_s):
    """Runs new code of that kind, again and again."""
    flags = {"exec": (), "dlopen": ("-shared", "-fPIC")}
    template = [build_fixture("soak/numbered.c", NUMBERED_BUILD_ID, *flags[kind])] if kind in flags else []
    process = cgroup.start(build_fixture("soak/churn.c"), kind, rounds, round(period_s * 1e6), round(work_s * 1e6),
                           *template, cwd=directory)
    try:
        yield process
        assert process.poll() in (None, 0)
    finally:
        process.kill()
        process.wait()
        if kind == "jit":
            Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)


class Crowd:
    """Many processes, threads or mappings, which wait until they are told to work."""

    def __init__(self, cgroup, kind, size, work_s, program=None):
        self.process = cgroup.start(program or build_fixture("soak/crowd.c"), kind, size, round(work_s * 1e6),
                                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def tell(self, command):
        self.process.stdin.write(f"{command}\n".encode())
        assert self.process.stdout.readline() == b"\n"

    def end(self):
        self.process.communicate(timeout=120)


def wait_until_empty(cgroup):
    wait_until(lambda: "populated 0" in (cgroup.path / "cgroup.events").read_text(), "the workload to end", 120)


class Names:
    """How churn's samples were named. Fails if any shows the function of another round than its thread's name does."""

    def __init__(self, *profiles):
        self.total, self.right, wrong = Counter(), Counter(), Counter()
        for sample in (sample for profile in profiles for sample in profile.samples):
            thread = sample.labels.get("thread", "")
            kind, _, number = thread.partition("-")
            names = {name for name in sample.stack if NUMBERED_FUNCTION.fullmatch(name)}
            self.total[kind] += sample.count
            if names == {"work_in_thread" if kind == "fork" else f"work_{number}"}:
                self.right[kind] += sample.count
            elif names:
                wrong[thread, *names] += sample.count
        if wrong:
            pytest.fail(f"wrong names: {wrong}")

    def share(self, kind):
        """The rest includes the time in the loader and the kernel, outside any numbered function."""
        return round(self.right[kind] / self.total[kind], 3)


def balanced_status(daemon):
    status = daemon.status()
    samples = status["samples"]
    assert samples["taken"] == samples["stored"] + samples["pending"] + samples["lost"]
    assert samples["lost"] == sum(status["losses"].values())
    return status


def stored_profiles(daemon):
    """Reads all windows, and checks that they hold what the daemon has counted. The scope must be idle."""
    daemon.snapshot()
    samples = balanced_status(daemon)["samples"]
    profiles = [pprof.read(window.path) for window in daemon.windows()]
    assert sum(p.count() for p in profiles) == samples["stored"]
    assert sum(sum(p.lost().values()) for p in profiles) == samples["lost"]
    assert samples["pending"] == 0
    return profiles
