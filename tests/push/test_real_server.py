"""Runs when PYROSCOPE_URL names a Pyroscope with default limits that may be written to."""
import json
import os
import time
import urllib.request
import uuid
from collections import Counter

import pytest

from support.pprof import PERIOD, sample
from support.programs import wait_until
from support.uploads import Uploader

URL = os.environ.get("PYROSCOPE_URL", "").rstrip("/")
pytestmark = [pytest.mark.optional, pytest.mark.skipif(not URL, reason="PYROSCOPE_URL is not set")]


def self_time(run_id, service):
    """The server's CPU time for a service, by innermost function."""
    now_ms = time.time_ns() // 10**6
    query = {
        "profileTypeID": "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
        "labelSelector": f'{{run="{run_id}", service_name={json.dumps(service)}}}',
        "start": now_ms - 7_200_000, "end": now_ms + 60_000, "maxNodes": 1_000_000,
    }
    request = urllib.request.Request(URL + "/querier.v1.QuerierService/SelectMergeStacktraces",
                                     json.dumps(query).encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=60) as reply:
        graph = json.load(reply)["flamegraph"]

    totals = Counter()
    for level in graph["levels"]:
        values = [int(value) for value in level["values"]]
        for own, name in zip(values[2::4], values[3::4]):
            totals[graph["names"][name]] += own
    return +totals


@pytest.fixture
def real(tmp_path):
    with Uploader(tmp_path, URL) as instance:
        yield instance


def test_cpu_time_of_each_service_is_read_back(real):
    real.add_window([sample("main;too_old", unit="web.service")], age_s=3700)
    real.add_window([sample("main;serve", 2, unit="web.service")], age_s=3540)
    real.add_window([
        sample("main;serve", 3, unit="web.service", comm="master", pid=1),
        sample("main;_ZN2ns5Thing3runEi", 4, unit="web.service", comm="worker", pid=2),
        sample("caf\udce9", 5, comm="bad\udcff", unit="session-1.scope", container="c" * 64, pod="p"),
        sample(";".join(f"f{n}" for n in range(1500)), 6, comm="deep"),
        *(sample(f"a{n // 200};b{n % 200};leaf", comm="many") for n in range(40_000)),
        *(sample(f"{n:x<900}_{n};leaf", comm="large") for n in range(7000)),
    ])
    expected = {
        "web.service": {"serve": 5, "ns::Thing::run": 4}, "bad?": {"caf\ufffd": 5}, "deep": {"f1499": 6},
        "many": {"leaf": 40_000}, "large": {"leaf": 7000},
    }
    run_id = uuid.uuid4().hex

    counts = real.counts("--label", f"run={run_id}", *(f"--label=extra{n}=x" for n in range(19)))
    assert (counts["rejected_profiles"], counts["expired_windows"]) == (0, 1)
    for service, functions in expected.items():
        wanted = {name: count * PERIOD for name, count in functions.items()}
        wait_until(lambda: sum(self_time(run_id, service).values()) >= sum(wanted.values()), service)
        assert self_time(run_id, service) == wanted


def test_servers_reason_for_a_rejection_is_shown(real):
    real.add_window(age_s=3700)

    assert "outside of ingestion window" in real.push("--max-age=2h", status=1).stderr
