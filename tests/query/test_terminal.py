"""What changes when the output is a terminal."""
import json
import os
import pty
import select
import signal
import subprocess
import termios
import time

import pytest

from support.made_up_store import T0, between, write
from support.pprof import sample
from support.programs import PROFCTL


class Terminal:
    """Runs profctl on a pseudo-terminal of 24 lines."""

    def __init__(self, *argv, **env):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, 120))
        self.process = subprocess.Popen([PROFCTL, *argv], stdin=slave, stdout=slave, stderr=slave,
                                        env={**os.environ, "TERM": "xterm", **env})
        os.close(slave)
        self.output = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def _read(self):
        assert select.select([self.master], [], [], 30)[0], self.output
        try:
            self.output += os.read(self.master, 65536)
        except OSError:
            return False
        return True

    def expect(self, text):
        while text.encode() not in self.output:
            assert self._read(), self.output

    def finish(self, status=0):
        while self._read():
            continue
        assert self.process.wait() == status, self.output
        return self.output.decode()


def on_terminal(*argv, status=0, **env):
    with Terminal(*argv, **env) as terminal:
        return terminal.finish(status)


@pytest.fixture
def top(store):
    store.window(0, [sample(f"function{i}") for i in range(50)])
    return "top", "--store", store.path, *between(0, 60)


def test_colour_needs_a_terminal_and_respects_no_color(store, top):
    assert "\x1b[1m" in on_terminal(*top, "-n", "3")
    assert "\x1b" not in on_terminal(*top, "-n", "3", NO_COLOR="1")
    assert "\x1b" not in on_terminal(*top, "-n", "3", TERM="dumb")
    assert "\x1b" not in store.run(*top, env={"TERM": "xterm"}).stdout


def test_only_a_long_report_on_a_terminal_is_paged(store, top):
    pager = {"PAGER": "sed s/^/paged:/"}
    assert "paged:" in on_terminal(*top, "-n", "all", **pager)
    assert "paged:" not in on_terminal(*top, "-n", "3", **pager)
    assert "paged:" not in on_terminal(*top, "-n", "all", "--no-pager", **pager)
    assert "paged:" not in store.run(*top, "-n", "all", env={"TERM": "xterm", **pager}).stdout


def test_a_missing_pager_loses_nothing(top):
    assert "function49" in on_terminal(*top, "-n", "all", PAGER="no-such-pager")


def test_under_sudo_the_pager_is_less_in_its_secure_mode(top, tmp_path):
    (tmp_path / "less").write_text("#!/bin/sh\necho secure=$LESSSECURE\n")
    (tmp_path / "less").chmod(0o755)
    assert on_terminal(*top, "-n", "all", PAGER="/bin/more", SUDO_UID="1", PATH=str(tmp_path)).strip() == "secure=1"


def test_pprof_is_not_written_to_a_terminal(top):
    assert "-o FILE" in on_terminal("export", *top[1:], status=2)
    assert "app;function0 1" in on_terminal("export", *top[1:], "--format", "folded")


def test_a_slow_query_shows_progress_and_then_clears_it(tmp_path):
    quick, slow = write(tmp_path / "quick", [sample("work")]), tmp_path / "slow"
    assert "Reading" not in on_terminal("top", "-i", quick, "-i", quick)

    os.mkfifo(slow)
    with Terminal("top", "-i", slow, "-i", quick) as terminal:
        with open(slow, "wb") as pipe:
            terminal.expect("\rReading files: 1 of 2")
            pipe.write(quick.read_bytes())
        assert " of 2\x1b[K\r\x1b[K" in terminal.finish()


def test_live_follows_the_store_and_restores_the_terminal(store):
    with Terminal("top", "--live", "--store", store.path, "-S", "-1min") as terminal:
        terminal.expect("Nothing was recorded")
        store.window(int(time.time()) - T0 - 5, [sample("newcomer")], duration=2)
        terminal.expect("newcomer")
        os.write(terminal.master, b"q")
        assert terminal.finish().endswith("\x1b[?1049l")
        assert termios.tcgetattr(terminal.master)[3] & termios.ECHO


def test_live_json_is_one_object_a_line(store):
    store.window(int(time.time()) - T0 - 5, [sample("work")], duration=2)
    command = [PROFCTL, "top", "--live", "--json", "--store", store.path, "-S", "-1min"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        lines = [process.stdout.readline() for _ in range(2)]
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert [json.loads(line)["rows"][0]["name"] for line in lines] == ["work", "work"]
