"""Drives tests/tools/replay, which plays the records of this machine as those of a larger one."""
import contextlib
import json
import os
import subprocess
import tempfile
import time

from support.programs import BUILD

TOOL = BUILD / "tests" / "tools" / "replay" / "replay-host"


def _record(cgroup, commands, seconds, directory):
    for command in commands:
        cgroup.start(*command, cwd=tempfile.mkdtemp(dir=directory), env={**os.environ, "TMPDIR": directory})
    time.sleep(seconds)
    cgroup.kill()


@contextlib.contextmanager
def replaying(cgroup, commands, times, record_s, replay_s):
    """Yields the tool's process once every copy of the commands is being played."""
    with tempfile.TemporaryDirectory() as directory, \
            subprocess.Popen([TOOL, cgroup.path, f"{directory}/store", str(times), str(replay_s)],
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        _record(cgroup, commands, record_s, directory)
        process.stdin.close()
        assert process.stdout.readline() == "steady\n"
        yield process
    assert process.returncode == 0


def figures(process):
    return json.loads(process.stdout.readline())
