"""The short forms of the long_*.py runs, and what happens past a cap."""
import pytest

from soak.loads import Crowd, stored_profiles, wait_until_empty
from soak.stall import stop_in_fork_storm
from support import replay, workloads
from support.daemon import Daemon


def test_a_stop_in_a_fork_storm_is_reported_and_names_recover(cgroup, tmp_path, backend):
    stop_in_fork_storm(cgroup, tmp_path, backend, frequency=4999, seconds=0, forks=800)


def profile_crowd(group, crowd, **settings):
    """Returns the daemon's status while the crowd is there, and the profile."""
    crowd.tell("wait")
    with Daemon(frequency=999, **settings) as daemon:
        crowd.tell("grow")
        crowd.tell("work")
        daemon.snapshot()
        status = daemon.status()
        crowd.end()
        wait_until_empty(group)
        return status, stored_profiles(daemon)[0]


def is_whole_turn(sample):
    return sample.complete and "take_turn" in sample.stack


@pytest.mark.parametrize("kind, size", [("processes", 1000), ("threads", 2000), ("mappings", 20000)])
def test_a_crowd_has_whole_stacks(cgroup, kind, size):
    status, profile = profile_crowd(cgroup, Crowd(cgroup, kind, size, 0.5 / size), cgroup=cgroup.path)

    assert status["counters"]["model_overflows"] == 0
    assert profile.count(is_whole_turn) > 0.95 * profile.count(lambda s: "count_down" in s.stack) > 300


def test_a_replay_as_a_larger_host_has_whole_stacks_of_processes_that_proc_never_shows(cgroup):
    command = workloads.command("tiny builds", forever=True)
    with replay.replaying(cgroup, [command], times=16, record_s=1, replay_s=2) as process:
        played = replay.figures(process)

    assert played["lost"] == 0 and played["task_records"] > 1000
    assert played["complete"] > 0.95 * played["samples"] > 300


def test_past_the_cap_on_mappings_it_says_so_and_recovers(cgroup):
    status, profile = profile_crowd(cgroup, Crowd(cgroup, "passing-mappings", 70000, 0), cgroup=cgroup.path)

    # On a busy machine a ring may overflow first, and the scan that follows drops the mappings that have gone.
    warned = any("mappings than can be followed" in warning for warning in status["warnings"])
    assert warned or status["counters"]["task_records_lost"] > 0
    assert profile.count(is_whole_turn) > 0.9 * profile.count(lambda s: "count_down" in s.stack) > 100


def test_past_the_limit_on_descriptors_it_says_so_and_still_stores(cgroup):
    crowd = Crowd(cgroup, "threads", 300, 0.003)
    status, profile = profile_crowd(cgroup, crowd, pid=crowd.process.pid, prefix=["prlimit", "--nofile=256"])

    assert any("Some new threads are not sampled" in warning for warning in status["warnings"])
    assert profile.count(is_whole_turn) > 100
