"""--source-lines on real recordings, with debug information in each of the places where it can be."""
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import pprof
from support.programs import FIXTURES, PROFCTL, build_fixture, profctl, profctl_json, run, wait_until

pytestmark = pytest.mark.usefixtures("root")

SOURCE = (FIXTURES / "query" / "shares.c").read_text().splitlines()


def lines_with(comment):
    return [number for number, text in enumerate(SOURCE, 1) if f"/* {comment} */" in text]


class Recording:
    """Of a copy of the fixture. With `stripped`, its debug file is kept where nothing looks for it."""

    def __init__(self, directory, *flags, stripped=False, compiler="gcc"):
        self.program, self.path = directory / "shares", directory / "profile.pb.gz"
        self.debug_file = directory / "elsewhere" / "shares.debug"
        shutil.copy(build_fixture("query/shares.c", "-g", "-Wl,--build-id", *flags, compiler=compiler), self.program)
        if stripped:
            self.debug_file.parent.mkdir()
            run("objcopy", "--only-keep-debug", "--compress-debug-sections", self.program, self.debug_file)
            run("objcopy", "--strip-all", f"--add-gnu-debuglink={self.debug_file}", self.program)
        profctl("record", "-F", 999, "-o", self.path, "--", self.program, 1, 100_000, 0, 0)

    def hottest(self, prefix=(), **kwargs):
        """The fixture's own frames on the commonest stack, and the warnings."""
        result = run(*prefix, PROFCTL, "export", "-i", self.path, "--source-lines", errors=None, **kwargs)
        stacks = pprof.decode(result.stdout).count_by(lambda sample: tuple(sample.frames))
        [(frames, _)] = stacks.most_common(1)
        return [frame for frame in frames if frame.mapping == str(self.program)], result.stderr.decode()

    def assert_resolved(self, **kwargs):
        frames, _ = self.hottest(**kwargs)
        assert [frame.name for frame in frames] == ["_start", "main", "parse", "burn", "stir"]
        assert [[frame.line] for frame in frames[1:4]] == [lines_with(f"calls {f.name}") for f in frames[2:]]
        assert frames[-1].line in lines_with("hot line") and frames[-1].file.endswith("query/shares.c")

    def assert_unresolved(self, **kwargs):
        frames, warnings = self.hottest(**kwargs)
        assert all(frame.name.startswith("shares+0x") and not frame.line for frame in frames)
        assert "Found no debug information for" in warnings and "shares" in warnings


@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("gcc", ["-gdwarf-4", "-no-pie"]), ("clang", [])])
def test_lines_and_inlined_frames_come_from_the_program_itself(tmp_path, compiler, flags):
    Recording(tmp_path, *flags, compiler=compiler).assert_resolved()


def test_views_and_filters_see_inlined_frames(tmp_path):
    source = "-i", Recording(tmp_path).path, "--source-lines"
    report = profctl_json("top", *source, "--focus", "^stir")
    assert report["rows"][0]["name"] in [f"stir (shares.c:{line})" for line in lines_with("hot line")]
    assert report["rows"][0]["kind"] == "inlined"
    assert f";burn (shares.c:{lines_with('calls stir')[0]})_[i];stir" in profctl(
        "export", *source, "--format", "folded").stdout

    profctl("export", *source, "-o", tmp_path / "resolved")
    again = profctl_json("top", "-i", tmp_path / "resolved", "--source-lines", "--focus", "^stir")
    assert again["rows"] == report["rows"]


def test_a_debug_file_installed_later_names_frames_that_had_no_name(tmp_path):
    recording = Recording(tmp_path, stripped=True)
    recording.assert_unresolved()
    shutil.copy(recording.debug_file, tmp_path)
    recording.assert_resolved()


def with_debug_directory(directory):
    """A prefix that runs a command with `directory` as its /usr/lib/debug."""
    return "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /usr/lib/debug && exec "$@"', directory


def install_by_build_id(debug_file, directory):
    build_id = run("readelf", "-n", debug_file).stdout.split("Build ID: ")[1].split()[0]
    target = directory / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(debug_file, target)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_debug_file_is_found_by_build_id_when_the_program_has_gone(tmp_path, linker):
    recording = Recording(tmp_path, f"-fuse-ld={linker}", stripped=True)
    recording.program.unlink()
    install_by_build_id(recording.debug_file, tmp_path / "debug")
    recording.assert_resolved(prefix=with_debug_directory(tmp_path / "debug"))


@pytest.mark.parametrize("flags", [[], ["--relative"]])
def test_names_that_dwz_has_moved_to_a_shared_file_are_found(tmp_path, flags):
    recording = Recording(tmp_path)
    shutil.copy(recording.program, tmp_path / "twin")
    run("dwz", *flags, "-m", tmp_path / "shared.debug", recording.program, tmp_path / "twin")
    assert b"stir\0" not in recording.program.read_bytes()
    recording.assert_resolved()


def test_the_c_library_gets_lines_from_its_debug_package(tmp_path):
    text = profctl("top", "-i", Recording(tmp_path).path, "--source-lines", "-n", "all").stdout
    assert "__libc_start_call_main (libc_start_call_main.h:" in text


def test_another_build_under_the_same_name_is_not_believed(tmp_path):
    recording = Recording(tmp_path, stripped=True)
    shutil.copy(build_fixture("query/shares.c", "-g", "-O1"), recording.program)
    recording.assert_unresolved()


def test_a_fifo_in_place_of_the_program_is_passed_over(tmp_path):
    recording = Recording(tmp_path, stripped=True)
    recording.program.unlink()
    os.mkfifo(recording.program)
    recording.assert_unresolved(timeout=30)


def test_damaged_dwarf_still_leaves_the_symbols(tmp_path):
    recording = Recording(tmp_path, stripped=True)
    (tmp_path / "junk").write_bytes(bytes(range(256)) * 8)
    run("objcopy", "--decompress-debug-sections", recording.debug_file)
    run("objcopy", f"--update-section=.debug_info={tmp_path / 'junk'}", recording.debug_file, tmp_path / "shares.debug")
    assert [frame.name for frame in recording.hottest()[0]] == ["_start", "main", "parse"]


def test_debug_files_are_parsed_only_in_a_sandbox(tmp_path):
    recording = Recording(tmp_path)
    run("strace", "-ff", "-y", "-o", tmp_path / "trace", PROFCTL, "top", "-i", recording.path, "--source-lines")
    readers = 0
    for trace in map(Path.read_text, tmp_path.glob("trace.*")):
        calls = [line for line in trace.splitlines() if "SECCOMP_SET_MODE_FILTER, 0, {" in line or
                 line.startswith(("read", "pread", "mmap")) and f"<{recording.program}>" in line]
        assert not calls or calls[0].startswith("seccomp")
        readers += len(calls) > 1
    assert readers > 0


LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
os.execvp(sys.argv[1], sys.argv[1:])
"""


def test_debug_files_come_from_debuginfod(tmp_path):
    """The server listens on every interface, so it gets a network of its own, with only loopback."""
    recording = Recording(tmp_path, stripped=True)
    shutil.move(recording.program, recording.debug_file.parent)
    env = {**os.environ, "DEBUGINFOD_URLS": "http://127.0.0.1:8002", "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}

    with open(tmp_path / "log", "w") as log:
        server = subprocess.Popen(["unshare", "--net", sys.executable, "-c", LOOPBACK_UP, "debuginfod", "-vvv",
                                   "-p", "8002", "-d", ":memory:", "-F", recording.debug_file.parent], stderr=log)
    try:
        wait_until(lambda: (tmp_path / "log").read_text().count("recorded buildid") >= 2, "debuginfod to scan")
        recording.assert_resolved(prefix=("nsenter", f"--net=/proc/{server.pid}/ns/net"), env=env)
    finally:
        server.kill()
        server.wait()

    shutil.rmtree(tmp_path / "cache")
    assert "Asking debuginfod failed" in recording.hottest(prefix=("unshare", "--net"), env=env)[1]
