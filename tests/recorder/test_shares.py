"""Samples add up to the CPU time that was used, in every scope."""
from pathlib import Path

import pytest

from support.programs import run
from support.recording import assert_all, assert_most, fixture, matching, program, ready, within


def test_three_to_one(record):
    profile = record.command(fixture("shares"), "three_to_one")
    assert 100 * profile.cpu_ns(within("three_parts")) / profile.cpu_ns() == pytest.approx(75, abs=3)
    assert 100 * profile.cpu_ns(within("one_part")) / profile.cpu_ns() == pytest.approx(25, abs=3)


def test_pid_is_followed_across_cpus_threads_and_children(record):
    with ready(fixture("shares"), "roam") as process:
        profile = record.to_the_end(process)
    for function in ("hopping", "pinned", "in_later_thread", "in_later_child"):
        assert profile.cpu_ns(within(function)) == pytest.approx(1e9, rel=0.05), function
        assert_all(matching(profile, within(function)), lambda s: s.complete)


def test_children_of_a_pid_that_end_within_a_batch_have_names(record):
    with ready("sh", "-c", 'echo ready; read go; for i in $(seq 20); do "$0" 100; done', program("aaa")) as shell:
        profile = record.to_the_end(shell)
    assert_most(profile.samples, within("aaa"), 0.8)


def test_what_a_cgroup_forks_is_sampled_once_beside_a_pid(record, cgroup):
    with ready("sh", "-c", "echo ready; read go") as idle:
        with record.attached("--cgroup", cgroup.path, "--pid", idle.pid):
            cgroup.run("sh", "-c", '"$0" 1000; true', program("aaa"))
    assert record.read().cpu_ns(within("aaa")) == pytest.approx(1e9, rel=0.1)


def test_thousands_of_short_programs_are_sampled_with_names(record, cgroup):
    with record.attached("--cgroup", cgroup.path):
        for loop in [cgroup.start(fixture("processes"), "run_many", 1000, program("aaa"), 4.5) for _ in range(2)]:
            assert loop.wait(120) == 0
    profile = record.read()

    def is_named(sample):
        return sample.complete and "comm" in sample.labels and "[unknown]" not in sample.stack

    assert profile.cpu_ns(is_named) / 1e9 > 0.9 * cgroup.cpu_seconds()
    assert profile.cpu_ns(within("aaa")) > 0.9 * 2000 * 4.5e6


def test_exec_and_exit_have_whole_stacks(record):
    profile = record.command(fixture("processes"), "run_many", 1000, "/bin/true", options=("-F", 2000))
    assert_most(profile.samples, lambda s: s.complete, 0.99)
    for function in ("load_elf_binary", "do_exit"):
        assert_all(matching(profile, within(function), 10), lambda s: s.complete)
    assert_most(matching(profile, within("_dl_relocate_object"), 5), lambda s: s.complete, 0.99)


def test_waking_often_does_not_add_weight(record, cgroup):
    with record.attached("--cgroup", cgroup.path):
        cgroup.run(fixture("shares"), "spin_beside_sleeper")
    profile = record.read()
    assert profile.cpu_ns() / 1e9 == pytest.approx(cgroup.cpu_seconds(), rel=0.07)
    assert profile.cpu_ns(within("sleeper")) < 0.1 * profile.cpu_ns(within("spinner"))


def test_every_one_of_many_threads_is_sampled(record):
    with ready(fixture("shares"), "many_threads", 2000) as process:
        profile = record.to_the_end(process, prefix=("prlimit", "--nofile=1024:"))
    assert profile.cpu_ns(within("spinner")) > 0.2e9
    assert profile.cpu_ns(within("in_later_thread")) > 0.6e9


def test_too_few_descriptors_are_named(record):
    with ready(fixture("shares"), "many_threads", 300) as process:
        result = run(*record.argv("--pid", process.pid, prefix=("prlimit", "--nofile=200")), check=False)
    assert result.returncode == 1 and "ulimit -n" in result.stderr


def test_kernel_stack_belongs_to_its_own_sample(record):
    profile = record.command(fixture("shares"), "two_system_calls")
    reading = matching(profile, within("read_zero"), 100)
    random = matching(profile, within("get_random_bytes_user"), 100)
    assert_all(reading, lambda s: "reading_zeroes" in s.stack and s.complete)
    assert_all(random, lambda s: "getting_random" in s.stack and s.complete)


def test_rate_above_the_kernels_limit_is_lowered(record):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    profile = record.command(program("aaa"), 20, options=("-F", 100000, "--stack-limit", "4K"))
    assert {sample.cpu_ns // sample.count for sample in profile.samples} == {10**9 // min(limit, 100000)}


def test_last_samples_of_a_short_command_are_kept(record):
    assert record.command(program("aaa"), 30).count(within("aaa")) >= 12
