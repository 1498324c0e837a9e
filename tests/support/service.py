"""What the tests of the daemon share: a program that works on request, faults, and ways to count what is stored."""
import base64
import subprocess
import time

from support import pprof
from support.programs import build_fixture
from support.store_names import NS, file_name

HOUR = 3600 * NS
MINUTE = 60 * NS


def worker_program():
    return build_fixture("service/worker.c")


def faults(**variables):
    """The environment that turns on the faults of fixtures/service/faults.c."""
    library = build_fixture("service/faults.c", "-shared", "-fPIC", name="faults.so")
    return {"LD_PRELOAD": str(library), **{f"FAULT_{name.upper()}": str(value) for name, value in variables.items()}}


class Worker:
    """fixtures/service/worker.c, running in a cgroup."""

    def __init__(self, cgroup, *command):
        self.process = cgroup.start(*(command or [worker_program()]), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                    bufsize=0)
        self.work("idle", 0)

    def begin(self, name, seconds=600):
        self.process.stdin.write(f"{name} {round(seconds * 1000)}\n".encode())

    def wait(self):
        assert self.process.stdout.readline() == b"\n"

    def work(self, name, seconds):
        self.begin(name, seconds)
        self.wait()

    def quit(self):
        self.process.kill()
        self.process.wait()


def samples_in(files):
    return [sample for file in files for sample in pprof.read(file.path).samples]


def samples_of_reply(reply):
    return [sample for window in reply["windows"] for sample in pprof.decode(base64.b64decode(window["pprof"])).samples]


def unstored_samples(daemon):
    return samples_of_reply(daemon.call("ReadUnstored"))


def count(samples):
    return sum(sample.count for sample in samples)


def seconds_of(samples, name):
    """The CPU time of a worker under that name, in stacks that are named from main() to work()."""
    return sum(s.cpu_ns for s in samples if s.labels.get("thread") == name and {"main", "work"} <= set(s.stack)) / NS


def assert_accounted_for(status):
    samples = status["samples"]
    assert samples["taken"] == samples["stored"] + samples["pending"] + samples["lost"]
    assert samples["lost"] == sum(status["losses"].values())


def hours_ago(hours):
    """The start of an hour of the clock."""
    return (time.time_ns() // HOUR - hours) * HOUR


def write_windows(store, starts):
    """Stores a window of one minute and 10 samples for each start, as an earlier run would have."""
    (store / "windows").mkdir(parents=True)
    samples = [pprof.sample("main;serve;parse", 7, pid=10, second=5), pprof.sample("main;log", 3, pid=10, second=9)]
    paths = []
    for sequence, start in enumerate(starts, 1):
        paths.append(store / file_name(start, MINUTE, sequence))
        paths[-1].write_bytes(pprof.encode(pprof.Profile(samples, start, MINUTE)))
    return paths


def assert_refused(result, status, *words):
    """The program failed with one line, which has all these words."""
    assert result.returncode == status, result.stderr
    [line] = result.stderr.splitlines()
    assert all(str(word) in line for word in words), line
