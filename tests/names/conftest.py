import pytest

from support.naming import Session


@pytest.fixture
def session(cgroup):
    with Session(cgroup) as started:
        yield started


@pytest.fixture
def session_of_each_backend(cgroup, backend):
    with Session(cgroup, capture=backend) as started:
        yield started
