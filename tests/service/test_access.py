"""Who may see profiles, and what is kept out of them."""
import gzip
import os
import shutil
import signal
import stat

import pytest

from support.programs import PROFCTL, run
from support.service import (Worker, assert_accounted_for, assert_refused, count, samples_in, seconds_of,
                             unstored_samples)

GROUP = 64990
NOBODY = 65534


@pytest.fixture
def shared(make_daemon, tmp_path):
    """A daemon that sees a group profd, whether or not this host has one."""
    (tmp_path / "group").write_text(f"root:x:0:\nprofd:x:{GROUP}:\n")
    daemon = make_daemon(prefix=["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/group && exec "$@"',
                                 tmp_path / "group"])
    shutil.copy(PROFCTL, daemon.directory)
    return daemon.start(umask=0)


def as_user(daemon, groups, *argv):
    return run(daemon.directory / "profctl", *argv, user=NOBODY, group=NOBODY, extra_groups=groups, check=False)


def access(path):
    return stat.S_IMODE(path.stat().st_mode), path.stat().st_gid


def test_only_root_and_the_group_may_use_the_socket_and_read_the_store(shared):
    window = shared.snapshot()
    assert access(window) == (0o640, GROUP)
    assert access(shared.socket) == (0o660, GROUP)
    assert access(shared.store) == access(window.parent) == access(shared.store / "summaries") == (0o750, GROUP)

    for argv in ("snapshot", "--socket", shared.socket), ("list", "--store", shared.store):
        assert as_user(shared, [GROUP], *argv).returncode == 0
        assert_refused(as_user(shared, [], *argv), 1, "Permission denied", "group 'profd'")


def test_others_are_refused_even_if_the_socket_is_open_to_all(shared):
    shared.socket.chmod(0o666)
    assert_refused(as_user(shared, [], "snapshot", "--socket", shared.socket), 1, "refused", "group 'profd'")
    assert shared.windows() == []


def test_a_store_that_another_user_controls_is_refused(make_daemon, tmp_path):
    owned, open_to_all, link, target = (tmp_path / name for name in ("owned", "open", "link", "target"))
    for directory in owned, open_to_all, target:
        directory.mkdir()
    link.symlink_to(target)
    open_to_all.chmod(0o1777)
    for path in owned, link:
        os.lchown(path, NOBODY, NOBODY)

    for store, cause in (owned, "another user"), (open_to_all, "Everyone may write"), (link, "link"):
        assert_refused(run(*make_daemon(store=store).command(), check=False), 1, store, cause)
        assert list(store.iterdir()) == []


def stored_bytes(daemon):
    return b"".join(gzip.decompress(window.path.read_bytes()) for window in daemon.windows())


def test_stack_memory_is_not_stored(make_daemon, worker, backend):
    daemon = make_daemon(capture=backend).start()
    worker.work("keeper", 0.2)
    daemon.snapshot()
    assert b"spin" in stored_bytes(daemon) and b"hunter2" not in stored_bytes(daemon)


@pytest.mark.parametrize("by", ["unit", "cgroup"])
def test_an_excluded_service_stays_out_across_its_restarts(make_daemon, cgroup, worker, backend, by):
    path = cgroup.path / "vault.service"
    exclusion = {"exclude_unit": "vault"} if by == "unit" else {"exclude_cgroup": path}

    def start_vault():
        return Worker(cgroup.child("vault.service/payload"))

    vault = start_vault()
    daemon = make_daemon(capture=backend, **exclusion).start()
    for _ in range(2):
        vault.work("confidential", 0.15)
        vault.quit()
        (path / "payload").rmdir()
        path.rmdir()
        vault = start_vault()
    worker.work("public", 0.2)
    worker.quit()

    assert not any("vault" in sample.labels.get("cgroup", "") for sample in unstored_samples(daemon))
    daemon.snapshot()
    samples, status = samples_in(daemon.windows()), daemon.status()
    assert seconds_of(samples, "public") == pytest.approx(0.2, rel=0.2)
    assert b"confidential" not in stored_bytes(daemon) and b"vault" not in stored_bytes(daemon)
    assert_accounted_for(status)
    assert (status["samples"]["taken"], status["samples"]["lost"]) == (count(samples), 0)


def test_bpf_does_not_even_copy_an_excluded_stack(make_daemon, cgroup, worker):
    """While the daemon is stopped, whatever is copied overflows the ring."""
    daemon = make_daemon(capture="bpf", exclude_unit="vault", frequency=9999).start()

    def lost_by(program):
        daemon.process.send_signal(signal.SIGSTOP)
        program.work("unread", 1.5)
        daemon.process.send_signal(signal.SIGCONT)
        daemon.snapshot()
        return daemon.status()["samples"]["lost"]

    assert lost_by(Worker(cgroup.child("vault.service"))) == 0
    assert lost_by(worker) > 0


def test_a_unit_whose_cgroup_systemd_escapes_is_excluded(make_daemon, cgroup, worker, backend):
    daemon = make_daemon(capture=backend, exclude_unit="memory").start()
    Worker(cgroup.child("_memory.service")).work("confidential", 0.2)
    worker.work("public", 0.2)
    samples = unstored_samples(daemon)
    assert [seconds_of(samples, name) for name in ("confidential", "public")] == pytest.approx([0, 0.2], 0.2)


def test_a_reload_starts_and_ends_an_exclusion(make_daemon, cgroup, backend):
    daemon = make_daemon(capture=backend).start()
    vault = Worker(cgroup.child("vault.service"))
    for name, units in ("before", []), ("during", ["vault.service"]), ("after", []):
        daemon.configure(exclude_unit=units)
        daemon.call("Reload")
        vault.work(name, 0.2)

    daemon.snapshot()
    samples = samples_in(daemon.windows())
    assert [seconds_of(samples, name) for name in ("before", "during", "after")] == pytest.approx([0.2, 0, 0.2], 0.2)
