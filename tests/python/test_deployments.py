"""Interpreters are found however they are built, installed and started."""
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import pprof
from support.daemon import Daemon
from support.programs import build_fixture, profctl, run, wait_until
from support.pythons import DEBIAN, LOOP, Python, functions, record, stacks_under

pytestmark = pytest.mark.usefixtures("root")

STEADY = ("<module>", "steady", "spin")


def assert_steady(profile, at_least=100):
    counts = stacks_under(profile, "spin")
    assert set(counts) == {STEADY} and counts[STEADY] > at_least
    assert profile.count(lambda s: "spin" in functions(s) and not s.complete) == 0


def share_with_python(profile):
    return profile.count(functions) / profile.count()


def start_steady(cgroup, python):
    process = cgroup.start(*python.workload("steady", seconds=600), stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    process.stdout.close()
    return process


def stripped(path, directory):
    run("strip", "-o", directory / Path(path).name, Path(path).resolve())
    return directory / Path(path).name


def at_home(python, *command):
    return ["env", f"PYTHONHOME={python.evaluate('sys.base_prefix')}", *command]


def test_a_stripped_executable(python, tmp_path):
    assert_steady(record(tmp_path, at_home(python, stripped(python.path, tmp_path), *python.workload("steady")[1:])))


def test_libpython_that_a_program_loads_late(python, tmp_path):
    command = [build_fixture("python/embed.c"), stripped(python.library, tmp_path), *python.workload("steady")]
    assert_steady(record(tmp_path, at_home(python, *command)))


def test_libpython_linked_into_a_program_that_exports_nothing(tmp_path):
    python = Python(DEBIAN)
    program = build_fixture("python/linked.c", "-no-pie", f"-l:libpython{python.version}.a", "-lexpat", "-lz", "-lm")
    assert_steady(record(tmp_path, [program, *python.workload("steady")[1:]]))

    profile = record(tmp_path, [stripped(program, tmp_path), *python.workload("steady")[1:]])
    assert profile.count(functions) == 0 and "do not strip it" in profile.stderr


def test_a_virtualenv_with_a_copy_of_the_interpreter(python, tmp_path):
    run(python.path, "-m", "venv", "--without-pip", "--copies", tmp_path / "env")
    assert_steady(record(tmp_path, [tmp_path / "env/bin/python", *python.workload("steady")[1:]]))


def test_a_container_whose_interpreter_the_host_cannot_see(python, tmp_path):
    script = 'mount -t tmpfs none "$0" && cp "$1" "$0/python" && shift && exec "$0/python" "$@"'
    (tmp_path / "private").mkdir()
    assert_steady(record(tmp_path, at_home(python, "unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                                           script, tmp_path / "private", *python.workload("steady"))))


def test_one_interpreter_that_executes_another(python, tmp_path):
    command = [build_fixture("python/embed.c"), Python(DEBIAN).library, DEBIAN, "-c",
               "import os, sys, time; time.sleep(0.1); os.execv(sys.argv[1], sys.argv[1:])"]
    assert_steady(record(tmp_path, [*command, *python.workload("steady")]))


def test_a_subinterpreter_comes_below_its_caller(python, tmp_path):
    profile = record(tmp_path, python.workload("subinterpreter"))
    counts = stacks_under(profile, "inside")
    assert set(counts) == {("<module>", "subinterpreter", "<module>", "inside")} and sum(counts.values()) > 100


def test_a_process_that_runs_already_is_attached_by_pid(python, cgroup, tmp_path):
    process = start_steady(cgroup, python)
    profctl("record", "--capture=bpf", "--pid", process.pid, "--duration=3s", "-o", tmp_path / "p.pb.gz")
    assert_steady(pprof.read(tmp_path / "p.pb.gz"))


def test_nearly_every_sample_of_a_long_running_service_has_python_frames(python, cgroup):
    start_steady(cgroup, python)
    with Daemon(cgroup=cgroup.path, capture="bpf", frequency=499, cpu_budget=0) as daemon:
        def n_samples():
            return daemon.status()["counters"]["python_samples"]

        wait_until(n_samples, "the interpreter to be identified")
        daemon.snapshot()
        before = n_samples()
        wait_until(lambda: n_samples() > before + 500, "500 samples")
        profile = pprof.read(daemon.snapshot())

    assert_steady(profile)
    assert share_with_python(profile) >= 0.99


def test_short_scripts_are_named_after_they_have_gone(python, cgroup):
    with Daemon(cgroup=cgroup.path, capture="bpf", frequency=499, cpu_budget=0) as daemon:
        cgroup.run(*python.workload("steady"), stdout=subprocess.DEVNULL)
        daemon.snapshot()
        for _ in range(8):
            cgroup.run(*python.workload("steady", seconds=0.18), stdout=subprocess.DEVNULL)
        profile = pprof.read(daemon.snapshot())
        wait_until(lambda: daemon.status()["gauges"]["python_processes"] == 0, "the processes to be forgotten")

    assert_steady(profile)
    assert share_with_python(profile) >= 0.8


def test_children_of_a_program_that_python_became_are_no_interpreters(python, cgroup):
    script = "import os; input(); os.execl('/bin/sh', 'sh', '-c', 'exec 3<&0; (read line <&3) & echo; wait')"
    with Daemon(cgroup=cgroup.path, capture="bpf") as daemon:
        def registered():
            return daemon.status()["gauges"]["python_processes"]

        process = cgroup.start(python.path, "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        wait_until(registered, "the interpreter to be found")
        process.stdin.write(b"\n")
        process.stdout.readline()
        daemon.snapshot()
        assert registered() == 0


def patch_symbol(source, target, symbol, offset, data):
    """Copies an ELF file, with other bytes in one of its variables."""
    address = offset + next(int(line.split()[0], 16) for line in run("nm", "-D", source).stdout.splitlines()
                            if line.endswith(f" {symbol}"))
    segments = [[int(field, 16) for field in line.split()[1:5]] for line in
                run("readelf", "-lW", source).stdout.splitlines() if line.split()[:1] == ["LOAD"]]
    shutil.copy(source, target)
    with open(target, "r+b") as file:
        file.seek(next(at + address - start for at, start, _, size in segments if start <= address < start + size))
        file.write(data)
    return target


@pytest.mark.parametrize("symbol, offset, value, reason", [
    ("Py_Version", 0, 0x036300f0, "Python 3.99 interpreter cannot be read: this profd does not know that version"),
    ("Py_Version", 0, 0x030b00b1, "Python 3.11 interpreter cannot be read: it is an alpha or beta release"),
    ("PyCode_Type", 32, 200, "Python 3.11 interpreter cannot be read: its objects differ from a standard build's"),
], ids=["version", "beta", "layout"])
def test_an_unknown_build_keeps_its_native_stack_and_doctor_says_why(cgroup, tmp_path, symbol, offset, value, reason):
    odd = Python(str(patch_symbol(DEBIAN, tmp_path / "python3", symbol, offset, value.to_bytes(8, sys.byteorder))))
    with Daemon(cgroup=cgroup.path, capture="bpf", frequency=499, cpu_budget=0) as daemon:
        cgroup.run(*odd.workload("steady"), stdout=subprocess.DEVNULL)
        profile = pprof.read(daemon.snapshot())
        assert reason in " ".join(daemon.profctl("doctor", check=False).stdout.split())

    assert profile.count(functions) == 0
    assert profile.count(lambda s: LOOP in s.stack and s.complete) > 100


@pytest.mark.optional
def test_published_offsets_override_the_table(python, tmp_path):
    if python.minor < 13:
        pytest.skip("needs Python 3.13")

    # This build says that it keeps a function's name where its file is.
    at, file = python.offset("code_name", published=True), python.offset("code_file").to_bytes(8, sys.byteorder)
    odd = patch_symbol(python.path, tmp_path / "python3", "_PyRuntime", at, file)
    profile = record(tmp_path, at_home(python, odd, *python.workload("steady")[1:]))
    assert profile.count(lambda s: functions(s)[-1:] and functions(s)[-1].endswith("/workloads.py")) > 100


def test_the_perf_back_end_keeps_native_stacks_and_says_why(python, tmp_path):
    profile = record(tmp_path, python.workload("steady"), capture="perf", frequency=499)
    assert profile.count(functions) == 0
    assert profile.count(lambda s: any(LOOP in name for name in s.stack) and s.complete) > 100
    assert "that takes the bpf back end" in profile.stderr


@pytest.mark.optional
def test_with_trampolines_each_function_appears_once(python, tmp_path, backend):
    if python.minor < 12:
        pytest.skip("needs Python 3.12")

    def all_names(sample):
        return [f.symbol.split(":")[2] if f.symbol.startswith("py::") else f.symbol for f in sample.frames
                if f.mapping in ("[python]", "[jit]", "[unknown]")]

    profile = record(tmp_path, python.workload("steady", options=["-X", "perf"]), capture=backend, frequency=499)
    for pid in {s.labels["pid"] for s in profile.samples}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)

    counts = stacks_under(profile, "spin", all_names)
    assert set(counts) == {STEADY} and counts[STEADY] > 100
    assert (profile.count(functions) > 0) == (backend == "bpf")
