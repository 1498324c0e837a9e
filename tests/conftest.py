import os

import pytest

from support.cgroups import Cgroup, cgroup2_mount


@pytest.fixture
def root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture(params=["bpf", "perf"])
def backend(request, root):
    return request.param


@pytest.fixture
def cgroup(root):
    if not cgroup2_mount():
        pytest.skip("needs cgroup v2")
    with Cgroup() as group:
        yield group


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skip is a failure: a machine that cannot run the live tests proves nothing."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("optional"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
