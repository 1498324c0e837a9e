"""Runs each cmocka program, as built and under the sanitizers."""
import os
from pathlib import Path

import pytest

from support.programs import BUILD, ROOT, run

PROGRAMS = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("*/test-*.c"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_unit(name):
    assert "[  PASSED  ]" in run(BUILD / "tests" / "unit" / name).stderr


@pytest.mark.parametrize("name", PROGRAMS)
def test_unit_under_sanitizers(name):
    build = os.environ.get("PROFD_SANITIZED_BUILD")
    if not build:
        pytest.skip("PROFD_SANITIZED_BUILD names no build with sanitizers")
    program = Path(build).resolve() / "tests" / "unit" / name
    result = run(program, env={**os.environ, "UBSAN_OPTIONS": "halt_on_error=1"})
    assert "[  PASSED  ]" in result.stderr
