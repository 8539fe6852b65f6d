"""TLS, tokens and pre-auth connections, all on loopback."""

import resource
import shutil
import signal
import socket
import ssl
import struct
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress

import numpy as np
import pytest

from certificates import Identity, make_identity
from support import PROGRAMS, TIMEOUT_S, answer, environment, error_of, plain, private_daemon

REQ_HANDSHAKE = b"\0SP\0\0\x30\0\0"
HELLO_WITH_NO_TOKEN = struct.pack(">QI", 10, 1 << 31) + b"\2\0\0\0\x1a\0"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("certificates")


@pytest.fixture(scope="module")
def authority(folder):
    return make_identity(folder, "authority")


@pytest.fixture(scope="module")
def identity(folder, authority):
    return make_identity(folder, "server", signer=authority)


@pytest.fixture(scope="module")
def server(identity):
    with private_daemon(*identity.daemon_options()) as daemon:
        yield daemon


def trusting(daemon, identity):
    return {**daemon.settings("tls+tcp"), "UNIQD_CA_FILE": str(identity.certificate)}


def connect(daemon, scheme="tls+tcp", source="127.0.0.1"):
    port = int(daemon.address(scheme).rpartition(":")[2])
    return socket.create_connection(("127.0.0.1", port), TIMEOUT_S, (source, 0))


def secured(connection, identity):
    context = ssl.create_default_context(cafile=identity.certificate)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13's, which wants a keyUsage
    return context.wrap_socket(connection, server_hostname="localhost")


def read_to_the_end(connection):
    received = b""
    with suppress(ConnectionResetError, ssl.SSLError):
        while more := connection.recv(4096):
            received += more
    return received


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_large_arrays_go_both_ways(server, authority, save):
    values = np.random.default_rng(1).integers(0, 3, 1_000_000)
    plain("unique", save(values), "--on", "cpu", "-o", "u.npy", env=trusting(server, authority))
    assert np.array_equal(np.load("u.npy"), values[np.diff(values, prepend=-1) != 0])


def test_whom_a_client_trusts(server, authority, identity, tmp_path):
    settings = server.settings("tls+tcp")
    system = {"SSL_CERT_FILE": str(authority.certificate)}
    other = make_identity(tmp_path, "authority")
    assert answer("ping", env=trusting(server, identity))
    assert answer("ping", env=settings | system)
    for unknown in (settings, settings | {"UNIQD_CA_FILE": ""}):
        assert "UNIQD_CA_FILE" in error_of("ping", env=unknown)
    assert "certificate is refused" in error_of("ping", env=trusting(server, other) | system)
    for unusable in ("missing.crt", str(identity.key)):
        message = error_of("ping", env=settings | system | {"UNIQD_CA_FILE": unusable})
        assert "cannot read certificates" in message


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_impostor_gets_no_token(host, authority, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*make_identity(tmp_path, "other", "DNS:other.invalid", authority))
    heard = []

    def listen():
        with listener.accept()[0] as connection, suppress(OSError):
            with context.wrap_socket(connection, server_side=True) as secure:
                heard.append(secure.recv(4096))

    with socket.create_server((host, 0)) as listener:
        listener.settimeout(TIMEOUT_S)
        thread = threading.Thread(target=listen)
        thread.start()
        address = f"tls+tcp://{host}:{listener.getsockname()[1]}"
        settings = {"UNIQD_CA_FILE": str(authority.certificate), "UNIQD_TOKEN": "t" * 16}
        message = error_of("ping", "--address", address, env=settings)
        thread.join()
    assert "mismatch" in message
    assert not heard


@pytest.mark.parametrize(
    ("start", "cause"), [("tcp://0.0.0.0", "not encrypted"), ("tls+tcp://", "needs a host")]
)
def test_an_unsafe_address_is_not_dialled(start, cause):
    """Either would reach this test's own listener."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"{start}:{listener.getsockname()[1]}"
        assert cause in error_of("ping", "--address", address, env={"UNIQD_TOKEN": "t" * 16})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_wrong_scheme_is_named(server, authority):
    settings = trusting(server, authority)
    to_tls = server.address("tls+tcp").removeprefix("tls+")
    assert "expect tls+tcp://" in error_of("ping", "--address", to_tls, env=settings)
    to_plain = "tls+" + server.address("tcp")
    assert "does not speak TLS" in error_of("ping", "--address", to_plain, env=settings)


def test_the_token_and_its_file(server, authority, tmp_path):
    settings = trusting(server, authority)
    token = settings.pop("UNIQD_TOKEN")
    assert "needs a token" in error_of("ping", env=settings)
    assert "does not know" in error_of("ping", env=settings | {"UNIQD_TOKEN": token + "x"})

    path = tmp_path / "token"
    settings["UNIQD_TOKEN_FILE"] = str(path)
    assert "cannot read" in error_of("ping", env=settings)
    path.write_text(f"1000 {token}\n")
    path.chmod(0o640)
    assert "chmod it to 600" in error_of("ping", env=settings)
    path.chmod(0o600)
    message = error_of("ping", env=settings)
    assert "one token" in message
    path.write_text(token + "\r\n")
    assert answer("ping", env=settings)
    assert token not in message + server.log.read_text()


def test_peers_that_leave_midway_harm_nobody(server, authority):
    outgoing = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
            ssl.MemoryBIO(), outgoing, server_hostname="localhost"
        ).do_handshake()
    client_hello = outgoing.read()
    inside = REQ_HANDSHAKE + HELLO_WITH_NO_TOKEN
    for resets in (0, 1):
        disconnects = [(False, client_hello[:n]) for n in (0, 3, 50, len(client_hello))]
        disconnects += [
            (False, REQ_HANDSHAKE),
            *((True, inside[:n]) for n in (0, 4, 8, 12, 20, 26)),
        ]
        for is_secured, said in disconnects:
            connection = secured(connect(server), authority) if is_secured else connect(server)
            with connection:
                connection.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0)
                )
                connection.sendall(said)
    settings = trusting(server, authority)
    wait_for(lambda: answer("status", env=settings)["connections"] == 1)


def test_a_connection_with_no_token_is_closed(identity):
    with private_daemon(*identity.daemon_options(), "--token-seconds", "1") as daemon:
        with connect(daemon) as silent, connect(daemon, "tcp") as denied:
            denied.sendall(REQ_HANDSHAKE + HELLO_WITH_NO_TOKEN)
            assert b"needs a token" in read_to_the_end(denied)
            assert read_to_the_end(silent) == b""
        assert "uniqd_connections_dropped_total 2\n" in plain(
            "metrics", env=daemon.settings("unix")
        )


def test_pre_auth_connections_evict_only_their_own():
    _, descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
    places = min(max(descriptors // 32, 16), 1024)
    with private_daemon("--token-seconds", "600") as daemon, ExitStack() as stack:
        slow = stack.enter_context(connect(daemon, "tcp"))
        flood = []
        for _ in range(places + 10):
            flood.append(stack.enter_context(connect(daemon, "tcp", source="127.0.0.2")))
            assert flood[-1].recv(8)
        assert read_to_the_end(flood[10]) == b""
        slow.sendall(REQ_HANDSHAKE + HELLO_WITH_NO_TOKEN)
        with slow.makefile("rb") as replies:
            assert len(replies.read(20)) == 20
        assert answer("status", env=daemon.settings("tcp"))["connections"] == places


def test_a_reload_renews_the_certificate(tmp_path):
    old, new = make_identity(tmp_path, "old"), make_identity(tmp_path, "new")
    with private_daemon(*old.daemon_options()) as daemon:
        shutil.copy(new.key, old.key)
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "keeping the old" in daemon.log.read_text())
        assert answer("ping", env=trusting(daemon, old))
        shutil.copy(new.certificate, old.certificate)
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "reloaded" in daemon.log.read_text())
        assert answer("ping", env=trusting(daemon, new))


@pytest.mark.parametrize("action", [[], ["--check-config"]])
def test_a_bad_certificate_or_key_stops_the_start(action, identity, authority, tmp_path):
    exposed, garbled = make_identity(tmp_path, "exposed"), make_identity(tmp_path, "garbled")
    exposed.key.chmod(0o644)
    garbled.key.write_text("no key\n")
    locked = make_identity(tmp_path, "locked", key="-passout pass:secret")
    cases = {
        "exposed.key is open to other users": exposed.daemon_options(),
        "garbled.key holds no private key": garbled.daemon_options(),
        "locked.key needs a passphrase": locked.daemon_options(),
        "is not the certificate's key": identity._replace(key=authority.key).daemon_options(),
        "cannot read nowhere": identity._replace(key="nowhere").daemon_options(),
        "as a certificate in PEM": Identity(identity.key, identity.key).daemon_options(),
        "needs tls_certificate and tls_key": ["--listen", "tls+tcp://127.0.0.1:0"],
    }
    (tmp_path / "empty.conf").touch()
    private = ["--config", "empty.conf", "--runtime-dir", "run", "--state-dir", "state"]
    for cause, options in cases.items():
        command = [PROGRAMS / "uniqd", *private, *action, *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
        assert done.returncode > 0
        assert cause in done.stderr


def test_only_tls_needs_openssl(server, identity, tmp_path):
    (tmp_path / "libssl.so.3").touch()
    broken = {"LD_LIBRARY_PATH": str(tmp_path)}
    plain("ping", env={**server.settings("tcp"), **broken})
    assert "TLS needs OpenSSL" in error_of("ping", env={**trusting(server, identity), **broken})
    with tempfile.TemporaryDirectory(prefix="uniqd-") as folder:
        folders = "--runtime-dir", f"{folder}/run", "--state-dir", f"{folder}/state"
        command = [PROGRAMS / "uniqd", *folders, "--gpus", "none", *identity.daemon_options()]
        done = subprocess.run(
            command, env=environment(**broken), capture_output=True, text=True, timeout=TIMEOUT_S
        )
    assert done.returncode > 0
    assert "TLS needs OpenSSL" in done.stderr
