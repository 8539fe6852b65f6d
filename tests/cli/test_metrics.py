"""Prometheus text, from uniqctl and by HTTP."""

import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest

from support import PROGRAMS, TIMEOUT_S, answer, plain, private_daemon, trouble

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
        trouble("ping", "--address", daemon.address("tcp"))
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


@pytest.mark.parametrize("way", ["unix", "ipc", "tcp"])
def test_every_way_in_has_them(daemon, way):
    assert samples(answer("metrics", env=daemon.settings(way))["text"])["connections"] >= 1


def test_they_need_a_daemon_and_on_tcp_a_token(daemon):
    assert "needs a daemon" in trouble("metrics")
    assert "token" in trouble("metrics", "--address", daemon.address("tcp"))
    assert "http://" not in daemon.log.read_text()


def test_http_serves_the_same_page_on_loopback():
    with private_daemon("--metrics-listen", "0") as daemon:
        port = int(re.search(r"http://127\.0\.0\.1:(\d+)/metrics", daemon.log.read_text())[1])

        def fetch(method, path):
            with closing(HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_S)) as connection:
                connection.request(method, path)
                response = connection.getresponse()
                return response.status, response.getheader("Content-Type"), response.read()

        assert fetch("GET", "/")[0] == 404
        assert fetch("POST", "/metrics")[0] == 405
        status, kind, page = fetch("GET", "/metrics")
        assert (status, kind) == (200, "text/plain; version=0.0.4; charset=utf-8")
        asked = plain("metrics", env=daemon.settings("unix"))
        assert samples(page.decode()).keys() == samples(asked).keys()


@pytest.mark.parametrize("address", [":9464", "65536", "localhost", "http://localhost:9464"])
def test_a_bad_http_address_is_refused(address):
    command = [PROGRAMS / "uniqd", "--metrics-listen", address, "--version"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 2
    assert "takes PORT or HOST:PORT" in done.stderr
