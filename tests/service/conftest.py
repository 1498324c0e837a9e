import contextlib

import pytest

from support.daemon import Daemon
from support.programs import run
from support.service import Worker


@pytest.fixture
def worker(cgroup):
    return Worker(cgroup)


@pytest.fixture
def make_daemon(cgroup):
    """Makes daemons for the test's cgroup, without starting them."""
    with contextlib.ExitStack() as stack:
        def make(**settings):
            daemon = Daemon(**{"cgroup": cgroup.path, "frequency": 499, **settings})
            stack.callback(daemon.close)
            return daemon
        yield make


@pytest.fixture
def daemon(cgroup):
    with Daemon(cgroup=cgroup.path, frequency=499) as running:
        yield running


@pytest.fixture
def small_disk(root, tmp_path):
    """A file system of 1 MiB."""
    path = tmp_path / "disk"
    path.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1M,mode=755", "profd-test", path)
    yield path
    run("umount", "--lazy", path, check=False)
