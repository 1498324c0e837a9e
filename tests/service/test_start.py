"""Starting: what is refused, and what the service manager sees."""
import os
import signal
import socket
import stat
from pathlib import Path

import pytest

from support.daemon import Daemon
from support.programs import profctl, run, wait_until
from support.service import assert_refused, hours_ago, write_windows


def try_start(daemon, *flags):
    return run(*daemon.command(), *flags, check=False, timeout=30)


def test_a_missing_process_is_refused_before_anything_is_deleted(make_daemon):
    unused_pid = int(Path("/proc/sys/kernel/pid_max").read_text())
    daemon = make_daemon(cgroup=(), pid=unused_pid, keep_windows="1h", keep_summaries="1h")
    [old] = write_windows(daemon.store, [hours_ago(5)])
    assert_refused(try_start(daemon), 1, unused_pid)
    assert old.exists() and not daemon.socket.exists()


def test_a_missing_cgroup_and_a_plain_directory_are_refused(make_daemon, cgroup, tmp_path):
    for path in cgroup.path / "missing", tmp_path:
        assert_refused(try_start(make_daemon(cgroup=path)), 1, path, "cgroup")


@pytest.mark.parametrize("flag, words", [
    ("--frequency=fast", ["'fast'", "frequency", "1 to 100000"]),
    ("--frequency=0", ["out of range", "1 to 100000"]),
    ("--interval=-1s", ["interval", "90s"]),
    ("--pid=12x", ["'12x'", "process ID"]),
    ("--cgroup=", ["--cgroup is empty"]),
    ("--frequncy=9", ["Did you mean --frequency?"]),
    ("--store", ["--store needs a value"]),
    ("-x", ["-x", "--help"]),
    ("make", ["'make'", "profctl record"]),
])
def test_wrong_usage_names_the_cause_and_creates_nothing(make_daemon, flag, words):
    daemon = make_daemon()
    assert_refused(try_start(daemon, flag), 2, *words)
    assert not daemon.store.exists()


def test_an_unwritable_store_is_refused(make_daemon, small_disk):
    (small_disk / "file").touch()
    run("mount", "-o", "remount,ro", small_disk)
    for store, cause in (small_disk / "store", "Read-only"), (small_disk / "file", "Not a directory"):
        assert_refused(try_start(make_daemon(store=store)), 1, store, cause, "--store")


def test_a_store_or_socket_in_use_is_refused_and_its_daemon_goes_on(make_daemon, daemon):
    assert_refused(try_start(make_daemon(store=daemon.store)), 1, daemon.store, "in use", "--store")
    assert_refused(try_start(make_daemon(socket=daemon.socket)), 1, daemon.socket, "in use", "--socket")
    assert daemon.snapshot().exists()


def test_a_socket_path_that_is_a_file_or_too_long_is_refused(make_daemon):
    daemon = make_daemon()
    daemon.socket.write_text("precious")
    assert_refused(try_start(daemon), 1, daemon.socket, "not a socket")
    assert daemon.socket.read_text() == "precious"
    assert_refused(try_start(daemon, f"--socket={daemon.directory / ('x' * 120)}"), 1, "107 bytes")


@pytest.mark.parametrize("verb, status", [("status", 3), ("snapshot", 1), ("reload", 1)])
def test_a_missing_daemon_is_named_with_the_remedy(tmp_path, verb, status):
    result = profctl(verb, "--socket", "control", cwd=tmp_path, check=False)
    assert_refused(result, status, "not running", "systemctl start profd")


def test_the_service_manager_hears_of_start_reload_and_stop(make_daemon, cgroup):
    daemon = make_daemon(env={"WATCHDOG_USEC": "400000"}).start()
    wait_until(lambda: daemon.notices.count("WATCHDOG=1") >= 3, "the watchdog")
    daemon.configure(frequency=97)
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: any(n.startswith("STATUS=Sampling") and "97 Hz" in n for n in daemon.notices), "the new status")
    assert daemon.stop() == 0

    wait_until(lambda: "STOPPING=1" in daemon.notices, "the stop")
    states = [n for n in daemon.notices if n.split("=")[0] in ("READY", "RELOADING", "STOPPING")]
    assert states == ["READY=1", "RELOADING=1", "READY=1", "STOPPING=1"]


def test_a_passed_socket_serves_a_client_that_came_before_the_start(make_daemon):
    daemon = make_daemon(prefix=["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh"])
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(daemon.socket))
        listener.listen()
        for _ in range(2):
            with daemon.connect() as early:
                early.send("GetStatus")
                daemon.start(stdin=listener)
                assert early.receive()["parameters"]["pid"] == daemon.process.pid
            assert daemon.stop() == 0
    assert stat.S_ISSOCK(daemon.socket.stat().st_mode)


def test_the_log_is_brief_and_has_priorities_for_the_journal(make_daemon, worker):
    daemon = make_daemon(interval="100ms")
    log = daemon.directory / "log"
    log.touch()
    daemon.env["JOURNAL_STREAM"] = f"{log.stat().st_dev}:{log.stat().st_ino}"
    daemon.start()
    worker.work("busy", 1)
    assert daemon.stop() == 0

    first, *warnings = daemon.log().splitlines()
    assert first.startswith("<6>Sampling") and str(daemon.store) in first
    assert len(warnings) <= 3 and all(line.startswith("<4>") for line in warnings)


def test_the_daemon_outlives_the_process_that_it_samples_and_says_so(worker):
    with Daemon(pid=worker.process.pid) as daemon:
        worker.quit()
        wait_until(lambda: daemon.status()["scope_ended"], "the end of the scope")
        assert "has exited" in daemon.profctl("status").stdout


def test_a_crash_dumps_no_core(make_daemon, tmp_path):
    daemon = make_daemon(prefix=["prlimit", "--core=unlimited"]).start(cwd=tmp_path)
    daemon.process.send_signal(signal.SIGABRT)
    assert os.waitid(os.P_PID, daemon.process.pid, os.WEXITED | os.WNOWAIT).si_code == os.CLD_KILLED
