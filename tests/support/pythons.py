"""The interpreters under test: Debian's, or those that PROFD_TEST_PYTHONS lists, with colons between."""
import functools
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from support import pprof
from support.programs import FIXTURES, ROOT, build_fixture, profctl, run

DEBIAN = "/usr/bin/python3"
PATHS = os.environ.get("PROFD_TEST_PYTHONS", DEBIAN).split(":")
WORKLOADS = FIXTURES / "python" / "workloads.py"
LOOP = "_PyEval_EvalFrameDefault"


@dataclass(frozen=True)
class Python:
    path: str

    @functools.cache
    def evaluate(self, expression):
        return run(self.path, "-c", f"import sys, sysconfig; print({expression})").stdout.strip()

    @property
    def minor(self):
        return int(self.evaluate("sys.version_info.minor"))

    @property
    def version(self):
        return f"3.{self.minor}" + "t" * ("t" in self.evaluate("sys.abiflags"))

    @property
    def library(self):
        return Path(self.evaluate("sysconfig.get_config_var('LIBDIR')")) / f"libpython{self.version}.so.1.0"

    def offset(self, field, published=False):
        """From the version's table: of the field or, with `published`, of its offset in _Py_DebugOffsets."""
        table = (ROOT / "lib/runtime/python/layouts" / f"{self.version}.inc").read_text()
        return int(re.findall(rf"\.{field} = (\d+)", table)[published])

    def names(self, *qualified):
        """What this version calls those functions."""
        return [name if self.minor >= 11 else name.split(".")[-1] for name in qualified]

    def workload(self, name, *arguments, seconds=0.4, options=()):
        return [self.path, "-B", *options, WORKLOADS, name, seconds, *arguments]


def native_library():
    return build_fixture("python/native.c", "-shared", "-fPIC", name="libnative.so")


def record(directory, command, capture="bpf", frequency=999):
    """Returns the profile, with its `path` and the command's `stdout` and `stderr`."""
    path = directory / "profile.pb.gz"
    result = profctl("record", "--capture", capture, "-F", frequency, "-o", path, "--", *command)
    sys.stderr.write(result.stderr)
    profile = pprof.read(path)
    profile.path, profile.stdout, profile.stderr = path, result.stdout, result.stderr
    return profile


def python_frames(sample):
    return [frame for frame in sample.frames if frame.mapping == "[python]"]


def functions(sample):
    """The names of the sample's Python functions, outermost first."""
    return [frame.symbol or "[unknown]" for frame in python_frames(sample)]


def stacks_under(profile, function, key=functions):
    """How often each stack that holds the function was seen, from the root to that function's last call."""
    def cut(sample):
        stack = key(sample)
        return tuple(stack[:len(stack) - stack[::-1].index(function)]) if function in stack else None

    counts = profile.count_by(cut)
    counts.pop(None, None)
    return counts
