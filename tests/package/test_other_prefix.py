"""A build from a fresh clone, installed outside /usr, needs nothing of its checkout."""
import shutil
import subprocess

from support.programs import build_fixture, run, wait_until
from support.sources import copy_sources


def install_from_clone(directory, prefix):
    """The tree is committed anew, so that this sees uncommitted changes and yet misses what .gitignore hides."""
    origin, clone = copy_sources(directory / "origin"), directory / "clone"
    git = ["git", "-C", origin, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in ["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=Test"], ["clone", ".", clone]:
        run(*git, *step)

    run("meson", "setup", "build", "--prefix", prefix, "--buildtype", "plain", cwd=clone)
    run("meson", "install", "-C", "build", cwd=clone, timeout=600)
    shutil.rmtree(directory)


def test_an_installed_copy_profiles_once_its_checkout_is_gone(tmp_path, cgroup):
    prefix, socket = tmp_path / "opt", tmp_path / "control"
    profd, profctl = prefix / "sbin/profd", prefix / "bin/profctl"
    install_from_clone(tmp_path / "sources", prefix)
    assert f"ExecStart={profd}\n" in (prefix / "lib/systemd/system/profd.service").read_text()

    def ask(*argv):
        return run(profctl, "--socket", socket, *argv, cwd=tmp_path).stdout

    with subprocess.Popen([profd, "--config", prefix / "share/doc/profd/profd.conf", "--cgroup", cgroup.path,
                           "--store", tmp_path / "store", "--socket", socket, "--keep-free", "0"], cwd="/") as daemon:
        try:
            wait_until(socket.exists, "the daemon's socket")
            cgroup.start(build_fixture("guest-workload.c"))
            wait_until(lambda: "main;burn_natively" in ask("export", "--format", "folded"), "a named stack")
            ask("flame", "--output", "flame.svg")
            ask("flame")
        finally:
            daemon.terminate()

    assert daemon.returncode == 0
    assert "burn_natively" in (tmp_path / "flame.svg").read_text()
    assert "<script" in (tmp_path / "flame.html").read_text()
