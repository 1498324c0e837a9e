"""status and list, and the CPU budget that status shows."""
import json
import os
import time

import pytest

from support.programs import profctl, wait_until
from support.service import assert_accounted_for, assert_refused, hours_ago, samples_in, seconds_of, write_windows


def metrics(text):
    return {name: float(value) for name, value in (line.split() for line in text.splitlines() if line[0] != "#")}


def test_status_agrees_with_itself_in_each_format(make_daemon, cgroup, worker, backend):
    daemon = make_daemon(capture=backend).start()
    worker.work("stored", 0.2)
    daemon.snapshot()
    worker.work("pending", 0.2)
    worker.quit()
    daemon.call("ReadUnstored")

    status = json.loads(daemon.profctl("status", "--json").stdout)
    samples, cost = status["samples"], status["cost"]
    assert (status["schema_version"], status["running"], status["capture"]) == (1, True, backend)
    assert status["frequency"] == status["effective_frequency"] == 499
    assert_accounted_for(status)
    assert (samples["stored"], samples["pending"]) == pytest.approx((100, 100), rel=0.25)
    assert samples["complete"] > 0.9 * samples["taken"]
    assert cost["cpu_ns"] == cost["daemon_cpu_ns"] + cost["helper_cpu_ns"] + cost["bpf_cpu_ns"]
    assert cost["helper_cpu_ns"] > 0 and (cost["bpf_cpu_ns"] > 0) == (backend == "bpf")

    text = daemon.profctl("status").stdout
    assert f"{samples['taken']} taken = {samples['stored']} stored + {samples['pending']} pending + 0 lost" in text
    assert cgroup.path.name in text and f"{backend} at 499 Hz" in text and "(1 file, " in text

    found = metrics(daemon.profctl("status", "--format", "prometheus").stdout)
    assert (found["profd_up"], found["profd_samples_taken_total"]) == (1, samples["taken"])


def test_without_a_daemon_status_and_list_still_show_the_store(tmp_path):
    paths = write_windows(tmp_path / "store", [hours_ago(3), hours_ago(2)])

    def ask(*argv):
        return profctl(*argv, "--socket=control", "--store=store", cwd=tmp_path, check=False)

    result = ask("status", "--json")
    status = json.loads(result.stdout)
    assert (result.returncode, status["running"], status["store"]["windows"]["files"]) == (3, False, 2)
    assert "not running" in ask("status").stdout and "(2 files, " in ask("status").stdout
    assert metrics(ask("status", "--format=prometheus").stdout)["profd_up"] == 0

    assert [line.split()[-1] for line in ask("list").stdout.splitlines()[1:]] == list(map(str, paths))
    assert [(w["path"], w["duration_ns"]) for w in json.loads(ask("list", "--json").stdout)["windows"]] == [
        (str(path), 60 * 10**9) for path in paths]


def test_status_shows_what_an_uploader_has_left_to_send(daemon, tmp_path):
    (tmp_path / "cursor").touch()
    daemon.snapshot()
    assert "1 window to send" in daemon.profctl("status", "--cursor", tmp_path / "cursor").stdout
    assert "missing" in daemon.profctl("status", "--cursor", tmp_path / "missing").stdout


def test_list_finds_the_store_through_the_socket_and_status_warns_of_another(daemon, tmp_path):
    assert str(daemon.snapshot()) in profctl("list", "--socket", daemon.socket).stdout
    assert f"does not store in {tmp_path}" in daemon.profctl("status", "--store", tmp_path).stdout


def test_wrong_usage_and_a_missing_store_are_refused(tmp_path):
    def ask(*argv):
        return profctl(*argv, "--socket=control", cwd=tmp_path, check=False)

    assert_refused(ask("status", "--format=xml"), 2, "'xml'", "prometheus")
    assert_refused(ask("status", "--format=prometheus", "--json"), 2, "not both")
    assert_refused(ask("snapshot", "copy.pb.gz"), 2, "copy.pb.gz")
    assert_refused(ask("list", "--store=missing"), 1, "missing", "--store")


def test_above_the_budget_the_rate_drops_weights_stay_right_and_it_comes_back(make_daemon, worker, backend):
    daemon = make_daemon(capture=backend, frequency=9999, cpu_budget=0.8 / os.cpu_count()).start()
    rounds = 0
    while daemon.status()["effective_frequency"] > 5000:
        assert rounds < 30, "the rate did not drop"
        worker.work("across", 1)
        rounds += 1
    assert "cpu-budget" in daemon.profctl("status").stdout and "cpu-budget" in daemon.log()
    worker.work("across", 1)

    daemon.snapshot()
    assert seconds_of(samples_in(daemon.windows()), "across") == pytest.approx(rounds + 1, rel=0.1)

    # Asking costs the daemon CPU time too.
    wait_until(lambda: time.sleep(0.5) or daemon.status()["effective_frequency"] == 9999, "the rate to come back")
