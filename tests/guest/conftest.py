"""One package and one guest serve all the tests here. Each test leaves the guest as it found it."""
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guest.host import Host
from guest.image import image
from guest.machine import QEMU
from support.programs import build_fixture, run
from support.sources import copy_sources


def build_package(directory):
    """Builds from a copy of the working tree, and returns the .changes file."""
    source = copy_sources(directory / "profd")
    run("dpkg-buildpackage", "--no-sign", "--compression-level=1", cwd=source, timeout=1200,
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEB_BUILD_OPTIONS": "noautodbgsym"})
    return next(directory.glob("*.changes"))


@pytest.fixture(scope="session")
def changes(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    for tool in QEMU, "mmdebstrap", "mke2fs", "dpkg-buildpackage", "dh", "lintian":
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")

    # A cold image mostly waits for downloads, so the two are built side by side.
    with ThreadPoolExecutor() as pool:
        built_image = pool.submit(image)
        result = build_package(tmp_path_factory.mktemp("package"))
        built_image.result()
    return result


@pytest.fixture(scope="session")
def installed_host(changes):
    with tempfile.TemporaryDirectory(prefix="profd-guest-") as directory:
        host = Host(Path(directory))
        host.start()
        try:
            host.put(build_fixture("guest-workload.c", name="workload"))
            host.package = host.put(next(changes.parent.glob("profd_*.deb")), "/root")
            # An emulated daemon would always be above its budget.
            host.run("install -D -m 644 /dev/stdin /etc/profd/profd.conf.d/guest.conf", input=b"cpu-budget = 0\n")
            host.run(f"dpkg --install {host.package}")
            yield host
        finally:
            host.stop()


@pytest.fixture
def host(installed_host):
    """The guest, with the package installed. A test that fails shows the daemon's journal."""
    yield installed_host
    print(installed_host.tidy_up())
