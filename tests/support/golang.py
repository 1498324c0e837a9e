"""Builds the Go fixture."""
import functools
import os
import tempfile
from pathlib import Path

from support.programs import FIXTURES, run

# Debian's, unless the caller wants to try another release.
GO = os.environ.get("PROFD_TEST_GO", "/usr/bin/go")

_directory = tempfile.TemporaryDirectory(prefix="profd-go-")


@functools.cache
def build_go(*flags, cgo=False):
    output = Path(tempfile.mkdtemp(dir=_directory.name)) / "gofixture"
    environment = {"PATH": os.environ["PATH"], "HOME": _directory.name, "CGO_ENABLED": str(int(cgo))}
    sources = ["."] if cgo else ["main.go"]
    run(GO, "build", "-buildvcs=false", *flags, "-o", output, *sources, cwd=FIXTURES / "names/go", env=environment,
        timeout=300)
    return output
