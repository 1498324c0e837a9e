from soak.stall import stop_in_fork_storm


def test_ten_seconds_stopped_in_a_fork_storm(cgroup, tmp_path, backend):
    print(backend, stop_in_fork_storm(cgroup, tmp_path, backend, frequency=999, seconds=10, forks=1000))
