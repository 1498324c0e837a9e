"""BPF programs. Modules need a machine of the test's own, and are in tests/guest."""
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.naming import share
from support.programs import build_fixture, wait_until


def name_in_kallsyms(name):
    return re.search(rf"bpf_prog_\w+_{name}\b", Path("/proc/kallsyms").read_text())[0]


def assert_program_is_named(session, process, name):
    expected = name_in_kallsyms(name)
    samples = session.finish(process).samples
    assert {frame for s in samples for frame in s.stack if re.fullmatch(r"bpf_prog_\w+_filter", frame)} == {expected}
    assert share(samples, lambda s: expected in s.stack) > 0.5


def test_programs_that_follow_each_other(session):
    for name in "first_filter", "second_filter":
        process = session.start(build_fixture("names/socket-filter.c"), name)
        process.stdout.readline()
        assert_program_is_named(session, process, name)


def test_program_that_goes_before_its_samples_are_read(session):
    time.sleep(1.1)
    process = session.start(build_fixture("names/socket-filter.c"), "brief_filter")
    process.stdout.readline()
    session.daemon.process.send_signal(signal.SIGSTOP)
    process.communicate(timeout=120)
    wait_until(lambda: "brief_filter" not in Path("/proc/kallsyms").read_text(), "the program to be unloaded")
    session.daemon.process.send_signal(signal.SIGCONT)
    assert share(session.snapshot().samples, lambda s: s.stack[-1].endswith("_brief_filter")) > 0.5


def test_program_that_was_loaded_outside_the_scope(session):
    with subprocess.Popen([build_fixture("names/socket-filter.c"), "outer_filter"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(1.1)
        (session.cgroup.path / "cgroup.procs").write_text(str(process.pid))
        assert_program_is_named(session, process, "outer_filter")


@pytest.mark.parametrize("idle_s", [0, 1.1], ids=["known from its record", "also listed"])
def test_code_in_the_place_of_an_unloaded_program_does_not_get_its_name(session, idle_s):
    """A socket lets go of its filter in the background, so as a rule no record tells of that."""
    program = build_fixture("names/socket-filter.c")
    process = session.start(program, "gone_filter")
    process.stdout.readline()
    time.sleep(idle_s)
    assert_program_is_named(session, process, "gone_filter")
    wait_until(lambda: "gone_filter" not in Path("/proc/kallsyms").read_text(), "the program to be unloaded")
    time.sleep(1.1)

    samples = session.record(program).samples
    assert share(samples, lambda s: "unix_dgram_sendmsg" in s.stack) > 0.5
    assert not [s for s in samples if any("gone_filter" in frame for frame in s.stack)]
