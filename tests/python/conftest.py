from pathlib import Path

import pytest

from support.pythons import PATHS, Python


@pytest.fixture(params=PATHS, ids=lambda path: Path(path).parents[1].name)
def python(request):
    return Python(request.param)
