"""Each profiler of the comparison, as a function that runs one command in a cgroup and says what that cost."""
import os
import re
import signal
import subprocess
from dataclasses import dataclass

from support import pprof
from support.programs import build_fixture
from support.recording import ready

FREQUENCY = 499
ENTRY = re.compile(r" (__libc_start_main\S*|start_thread|_dl_start|_dl_init) |kernel\.kallsyms\]\)$")


@dataclass
class Run:
    workload_s: float  # CPU time of the cgroup, which includes the interrupts that sample it.
    profiler_s: float = None
    bpf_s: float = None
    complete: float = None


def used_by(cgroup, action):
    before = cgroup.cpu_seconds()
    result = action()
    return cgroup.cpu_seconds() - before, result


def reap(process):
    """Returns the CPU time of the process and its children."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, process.args
    return usage.ru_utime + usage.ru_stime


def no_profiler(cgroup, argv):
    return Run(used_by(cgroup, lambda: cgroup.run(*argv, timeout=600))[0])


def empty_sampler(cgroup, argv):
    with ready(build_fixture("bench/empty-sampler.c"), cgroup.path, FREQUENCY):
        return no_profiler(cgroup, argv)


def share_complete(script):
    """Of the output of perf script. A stack counts if it reaches libc's start-up code, or ends in the kernel."""
    stacks = [block.strip() for block in script.split("\n\n") if block.strip()]
    return sum(bool(ENTRY.search(stack)) for stack in stacks) / len(stacks)


def perf(call_graph):
    def profile(cgroup, argv):
        record = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", str(FREQUENCY),
                  "--call-graph", call_graph, "-o", "perf.data", "--", *cgroup.command(*argv)]
        workload_s, all_s = used_by(cgroup, lambda: reap(subprocess.Popen(record)))

        # Without --no-inline it runs addr2line, and takes many times as long.
        with open("perf.txt", "w+", errors="replace") as text:
            script_s = reap(subprocess.Popen(["perf", "script", "--no-inline", "-F", "comm,ip,sym,dso"], stdout=text,
                                             stderr=subprocess.DEVNULL))
            text.seek(0)
            complete = share_complete(text.read())
        os.unlink("perf.data")
        return Run(workload_s, all_s - workload_s + script_s, complete=complete)
    return profile


def bpftrace(cgroup, argv):
    script = (f'profile:hz:{FREQUENCY} /cgroup == cgroupid("{cgroup.path}")/ {{ @[comm, kstack, ustack] = count(); }}')
    env = {**os.environ, "LD_PRELOAD": str(build_fixture("bench/confine-events.c", "-shared", "-fPIC")),
           "EVENTS_CGROUP": str(cgroup.path), "BPFTRACE_CACHE_USER_SYMBOLS": "1"}
    with subprocess.Popen(["bpftrace", "-B", "line", "-e", script + ' interval:ms:100 /!@on/ { @on = 1; print("on") }'],
                          stdout=subprocess.PIPE, env=env, text=True, errors="replace") as process:
        # The interval's timer is confined too, so it runs only while the cgroup uses the first CPU.
        with cgroup.start("taskset", "-c", "0", "sh", "-c", "while :; do :; done") as spinner:
            started = "on\n" in iter(process.stdout.readline, "")
            spinner.kill()
        assert started, "bpftrace did not start"
        run = no_profiler(cgroup, argv)
        process.send_signal(signal.SIGINT)
        assert re.search(r"\]: \d+", process.stdout.read()), "bpftrace counted nothing"
        return Run(run.workload_s, reap(process))


def cost_s(status):
    """Of the daemon with its helpers, and in BPF."""
    cost = status["cost"]
    return (cost["daemon_cpu_ns"] + cost["helper_cpu_ns"]) / 1e9, cost["bpf_cpu_ns"] / 1e9


def profd(daemon, cgroup, argv, from_start=False):
    """The daemon samples that cgroup. The cost includes storing the window."""
    before = (0, 0) if from_start else cost_s(daemon.status())
    run = no_profiler(cgroup, argv)
    path = daemon.snapshot()
    after = cost_s(daemon.status())
    window = pprof.read(path)
    return Run(run.workload_s, after[0] - before[0], after[1] - before[1],
               window.count(lambda sample: sample.complete) / window.count())
