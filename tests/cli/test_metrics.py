"""Prometheus text, from uniqctl and by HTTP."""

import re
import subprocess
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from socket import create_connection

import pytest

from support import PROGRAMS, TIMEOUT_S, answer, error_of, plain, private_daemon

SAMPLE = re.compile(r'(uniqd_[a-z_]+(?:\{(?:[a-z]+="(?:[^"\\]|\\.)*",?)+\})?) (\d+(?:\.\d+)?)')


def samples(text):
    lines = [line for line in text.splitlines() if not re.match("# (HELP|TYPE) uniqd_", line)]
    found = dict(SAMPLE.fullmatch(line).groups() for line in lines)
    assert len(found) == len(lines)
    return {name.removeprefix("uniqd_"): float(value) for name, value in found.items()}


def test_it_counts_what_happened(save):
    with private_daemon("--gpus", "none") as daemon:
        settings = daemon.settings("unix")
        for _ in range(3):
            answer("count", save([1, 0, 2]), "--on", "cpu", env=settings)
        plain("put", "a-private-name", "a.npy", env=settings)
        error_of("ping", "--address", daemon.address("tcp"))
        text = plain("metrics", env=settings)
    seen = samples(text)
    kind = 'operation="count",place="cpu"'
    assert seen[f'jobs_total{{{kind},outcome="ok"}}'] == 3
    assert seen['jobs_total{operation="count",place="gpu",outcome="ok"}'] == 0
    buckets = [n for name, n in seen.items() if name.startswith("job_duration_seconds_bucket")]
    assert buckets == sorted(buckets)
    assert seen[f'job_duration_seconds_bucket{{{kind},le="+Inf"}}'] == 3
    assert seen[f"job_duration_seconds_count{{{kind}}}"] == 3
    assert 0 < seen[f"job_duration_seconds_sum{{{kind}}}"] < seen["uptime_seconds"]
    assert seen['refusals_total{reason="denied"}'] == 1
    assert seen["connections_opened_total"] == 6
    assert seen["named_arrays"] == 1
    assert 0 < seen["disk_bytes"] < seen["disk_limit_bytes"]
    assert seen['device_jobs{device="cpu"}'] == 0
    assert not re.search("a-private-name|uid", text)


@pytest.mark.parametrize("transport", ["unix", "ipc", "tcp"])
def test_every_transport_has_them(daemon, transport):
    assert samples(answer("metrics", env=daemon.settings(transport))["text"])["connections"] >= 1


def test_they_need_a_daemon_and_on_tcp_a_token(daemon):
    assert "needs a daemon" in error_of("metrics")
    assert "token" in error_of("metrics", "--address", daemon.address("tcp"))
    assert "http://" not in daemon.log.read_text()


def http_address(daemon):
    return "127.0.0.1", int(re.search(r"//127\.0\.0\.1:(\d+)/metrics", daemon.log.read_text())[1])


def fetch(daemon, method, path, **headers):
    with closing(HTTPConnection(*http_address(daemon), timeout=TIMEOUT_S)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.getheader("Content-Type"), response.read()


def test_http_serves_the_same_page_on_loopback():
    with private_daemon("--metrics-listen", "0") as daemon:
        assert fetch(daemon, "GET", "/")[0] == 404
        assert fetch(daemon, "GET", "/metrics2")[0] == 404
        assert fetch(daemon, "POST", "/metrics")[0] == 405
        assert fetch(daemon, "GET", "/metrics?" + "x" * 16384)[0] == 414
        assert fetch(daemon, "GET", "/metrics", Cookie="x" * 16384)[0] == 431
        assert fetch(daemon, "GET", "/metrics?" + "x" * 8000)[0] == 200
        status, kind, page = fetch(daemon, "GET", "/metrics")
        assert (status, kind) == (200, "text/plain; version=0.0.4; charset=utf-8")
        asked = plain("metrics", env=daemon.settings("unix"))
        assert samples(page.decode()).keys() == samples(asked).keys()


def test_silent_http_connections_are_evicted_for_new_ones():
    options = "--metrics-listen", "0", "--token-seconds", "600"
    with ExitStack() as stack, private_daemon(*options) as daemon:
        address = http_address(daemon)
        silent = [stack.enter_context(create_connection(address, TIMEOUT_S)) for _ in range(100)]
        assert fetch(daemon, "GET", "/metrics")[0] == 200
        assert all(connection.recv(1) == b"" for connection in silent[:-63])
        silent[-1].sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert silent[-1].recv(12) == b"HTTP/1.1 200"


def test_an_unfinished_http_request_is_not_waited_for():
    with (
        private_daemon("--metrics-listen", "0", "--token-seconds", "1") as daemon,
        create_connection(http_address(daemon), TIMEOUT_S) as connection,
    ):
        connection.sendall(b"GET /metrics HTTP/1.1\r\n")
        assert connection.recv(1) == b""


def test_http_connections_leave_no_descriptor_however_they_end():
    with private_daemon("--metrics-listen", "0", "--token-seconds", "1") as daemon:
        descriptors = Path(f"/proc/{daemon.process.pid}/fd")
        before = len(list(descriptors.iterdir()))
        for request in 50 * [b"", b"GET /met", b"\xff\0\n\n", b"GET /metrics HTTP/1.0\r\n\r\n"]:
            with create_connection(http_address(daemon), TIMEOUT_S) as connection:
                connection.sendall(request)
        assert fetch(daemon, "GET", "/metrics")[0] == 200
        give_up = time.monotonic() + TIMEOUT_S
        while len(list(descriptors.iterdir())) > before:
            assert time.monotonic() < give_up
            time.sleep(0.01)


@pytest.mark.parametrize("address", [":9464", "65536", "localhost", "http://localhost:9464"])
def test_a_bad_http_address_is_refused(address):
    command = [PROGRAMS / "uniqd", "--metrics-listen", address, "--version"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 2
    assert "takes PORT or HOST:PORT" in done.stderr
