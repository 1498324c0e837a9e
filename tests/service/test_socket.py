"""The control socket, as other programs use and misuse it."""
import contextlib
import re
import socket

import pytest

from support.daemon import INTERFACE
from support.pprof import read
from support.programs import wait_until
from support.service import seconds_of


def test_introspection_describes_each_method_and_its_reply(daemon):
    assert INTERFACE in daemon.call("org.varlink.service.GetInfo")["interfaces"]
    description = daemon.call("org.varlink.service.GetInterfaceDescription", interface=INTERFACE)["description"]
    methods = dict(re.findall(r"method (\w+)\(.*?\) -> \((.*?)\)", description, re.DOTALL))
    assert set(methods) == {"GetStatus", "Snapshot", "ReadUnstored", "Reload"}
    for method, fields in methods.items():
        assert set(daemon.call(method)) == set(re.findall(r"(\w+):", fields))


def test_mistaken_calls_get_errors_and_the_connection_stays(daemon, tmp_path):
    cases = [
        ("Explode", {}, "MethodNotFound"),
        ("com.example.Ping", {}, "InterfaceNotFound"),
        ("ReadUnstored", {"since_ns": "yesterday"}, "InvalidParameter"),
        ("Snapshot", {"path": str(tmp_path / "copy")}, "InvalidParameter"),
    ]
    with daemon.connect() as connection:
        for method, parameters, error in cases:
            connection.send(method, **parameters)
            assert connection.receive()["error"] == f"org.varlink.service.{error}"
        assert connection.call("GetStatus")["running"]
    assert daemon.windows() == [] and not (tmp_path / "copy").exists()


def test_calls_that_are_sent_together_are_answered_in_order(daemon):
    with daemon.connect() as connection:
        connection.socket.sendall(b'{"method":"io.profd.Control.Snapshot","oneway":true}\0'
                                  + b'{"method":"io.profd.Control.Snapshot"}\0' * 3)
        connection.socket.shutdown(socket.SHUT_WR)
        assert [connection.receive()["parameters"]["sequence"] for _ in range(3)] == [2, 3, 4]


def test_a_snapshot_whose_client_has_left_is_still_stored(daemon):
    with daemon.connect() as connection:
        connection.send("Snapshot")
    wait_until(daemon.windows, "the window")


def test_malformed_and_oversized_calls_are_dropped(daemon):
    calls = [b"\0", b"GET / HTTP/1.1\r\n\r\n\0", b"[]\0", b'{"method":7}\0', b'{"method":"\xff"}\0',
             b'{"method":"io.profd.Control.GetStatus","parameters":[]}\0', b"[" * 10000 + b"\0",
             b'{"method":"io.profd.Control.GetStatus"' + b" " * 65536 + b"}\0"]
    for call in calls:
        with daemon.connect() as connection:
            with contextlib.suppress(ConnectionError):
                connection.socket.sendall(call)
            assert connection.receive() is None
    assert daemon.status()["counters"]["clients_dropped"] == len(calls)


def test_stalled_clients_are_dropped_and_hold_up_neither_sampling_nor_others(daemon, worker):
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(daemon.connect()) for _ in range(200)]
        halfway, deaf = stack.enter_context(daemon.connect()), stack.enter_context(daemon.connect())
        halfway.socket.sendall(b'{"method":')
        deaf.socket.sendall(b'{"method":"io.profd.Control.GetStatus"}\0' * 2000)

        worker.work("meanwhile", 0.5)
        assert seconds_of(read(daemon.snapshot()).samples, "meanwhile") == pytest.approx(0.5, rel=0.15)
        assert 3 <= daemon.status()["gauges"]["clients"] <= 64

        wait_until(lambda: daemon.status()["gauges"]["clients"] == 1, "the stalled clients to go")
        assert all(connection.receive() is None for connection in (*silent, halfway))
    assert daemon.status()["samples"]["lost"] == 0
