import pytest

from support.made_up_store import Store


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in "DEBUGINFOD_URLS", "SUDO_UID", "NO_COLOR", "PAGER", "PROFD_PAGER", "http_proxy", "ALL_PROXY":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")
