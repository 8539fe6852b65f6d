"""Messages can grow: clients and daemons of different ages work together, or say why not."""

import socket
import tempfile
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto
from support import answer, error_of

from stock_client import (
    LARGEST_LOCAL_FRAME,
    TIMEOUT_S,
    Refusal,
    join_frame,
    message_class,
    split_frame,
)

NEW_NUMBER = 900
BYTES = b"\7\0\7"
INPUT = {"type": "U8", "length": 3}


def message_in(schema, name):
    return next(message for message in schema.message_type if message.name == name)


def add_field(schema, name, **options):
    message_in(schema, name).field.add(
        name="new_field",
        number=NEW_NUMBER,
        type=FieldDescriptorProto.TYPE_UINT32,
        label=FieldDescriptorProto.LABEL_OPTIONAL,
        **options,
    )


def test_an_older_client_works(schema, connect):
    last_known = {"Request": 8, "Reply": 7, "Job": 4, "Array": 2, "Result": 1, "Hello": 2}
    for name, last in last_known.items():
        fields = message_in(schema, name).field
        del fields[next(i for i, field in enumerate(fields) if field.number > last) :]
    client = connect("ipc")
    assert client.ask(hello={})[0].hello.max_payload == 1 << 20
    result, payload = client.job("SELECT", BYTES, input=INPUT, output=INPUT)
    assert (result.count, payload) == (2, b"\7\7")
    assert not hasattr(result, "ran_on")


def test_a_newer_client_works_until_it_uses_a_new_field(schema, connect):
    for name in ("Job", "Array", "Scalar"):
        add_field(schema, name)
    client = connect("ipc")
    for name, fields in {
        "Job": {"input": INPUT, "new_field": 1},
        "Array": {"input": {**INPUT, "new_field": 1}},
        "Scalar": {"input": INPUT, "predicate": {"text": b"x", "parameters": [{"new_field": 1}]}},
    }.items():
        cause = rf"^E_PROTOCOL: uniqd \S+ does not know field {NEW_NUMBER} of uniqd\.{name}$"
        with pytest.raises(Refusal, match=cause):
            client.job("COUNT", BYTES, **fields)
    assert client.job("COUNT", BYTES, input=INPUT, new_field=0)[0].count == 2


def test_a_new_kind_of_request_is_refused(schema, connect):
    add_field(schema, "Request", oneof_index=0)
    with pytest.raises(Refusal, match=rf"^E_PROTOCOL.*field {NEW_NUMBER} of uniqd\.Request"):
        connect("ipc").ask(new_field=0)


@pytest.mark.parametrize(
    "change",
    [
        {"operation": NEW_NUMBER},
        {"on": NEW_NUMBER},
        {"input": {"type": NEW_NUMBER}},
        {"operation": "UNIQUE_COUNT", "equality": NEW_NUMBER},
        {"predicate": {"comparison": NEW_NUMBER, "value": {"signed_value": 1}}},
    ],
)
def test_a_new_enum_value_is_refused_by_number(connect, change):
    with pytest.raises(Refusal, match=rf"^E_INVALID.*\b{NEW_NUMBER}\b"):
        connect("ipc").ask(BYTES, job={"operation": "COUNT", "input": INPUT, **change})


def test_a_new_place_to_allocate_is_refused(connect):
    with pytest.raises(Refusal, match="^E_INVALID"):
        connect("ipc").ask(allocate={"bytes": 8, "on": NEW_NUMBER})


@contextmanager
def newer_daemon(schema, real, change):
    """Stands between one client and the daemon, changing each reply. Gives its settings."""
    reply_class = message_class(schema, "Reply")

    def proxy():
        with listener.accept()[0] as peer:
            while frame := peer.recv(LARGEST_LOCAL_FRAME):
                real.socket.send(frame)
                message, payload = split_frame(real.socket.recv(LARGEST_LOCAL_FRAME))
                reply = reply_class.FromString(message)
                if reply.HasField("hello"):  # so that jobs and results stay in protobuf
                    reply.hello.takes_plain_jobs = False
                change(reply)
                peer.send(join_frame(reply.SerializeToString(), payload))

    with (
        tempfile.TemporaryDirectory(prefix="uniqd-") as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
    ):
        listener.settimeout(TIMEOUT_S)
        listener.bind(f"{folder}/socket")
        listener.listen()
        thread = threading.Thread(target=proxy, daemon=True)
        thread.start()
        yield {"UNIQD_ADDRESS": f"unix://{folder}/socket", "UNIQD_ON": "cpu"}
        thread.join()


@pytest.fixture
def array(tmp_path):
    np.save(tmp_path / "a.npy", np.frombuffer(BYTES, "u1"))
    return tmp_path / "a.npy"


def test_libuniqd_ignores_a_newer_daemons_fields(schema, connect, array):
    for name in ("Reply", "Hello", "Result"):
        add_field(schema, name)

    def grow(reply):
        reply.new_field = 1
        if (kind := reply.WhichOneof("kind")) in ("hello", "result"):
            getattr(reply, kind).new_field = 1

    with newer_daemon(schema, connect("unix"), grow) as settings:
        assert answer("count", array, env=settings) == {"count": 2, "ran_on": "cpu"}


def test_libuniqd_fails_on_a_newer_daemons_status(schema, connect, array):
    def refuse(reply):
        if reply.HasField("result"):
            reply.status, reply.message = NEW_NUMBER, "a reason of the future"

    with newer_daemon(schema, connect("unix"), refuse) as settings:
        assert "a reason of the future" in error_of("count", array, env=settings)
