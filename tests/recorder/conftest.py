import pytest

from support.recording import Recorder


@pytest.fixture
def record(backend, tmp_path):
    return Recorder(tmp_path, backend)


@pytest.fixture
def record_bpf(root, tmp_path):
    return Recorder(tmp_path, "bpf")
