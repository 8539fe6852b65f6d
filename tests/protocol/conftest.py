"""Fixtures: one private daemon, the schema as protoc compiles it, and clients."""

import subprocess

import pytest
from google.protobuf import descriptor_pb2
from support import CHECKOUT, private_daemon

from stock_client import Client


@pytest.fixture(scope="session")
def daemon():
    with private_daemon() as private:
        yield private


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """The folder that has uniqd_pb2.py and the descriptors."""
    folder = tmp_path_factory.mktemp("schema")
    outputs = [f"--python_out={folder}", f"--descriptor_set_out={folder}/descriptors"]
    subprocess.run(["protoc", *outputs, "uniqd.proto"], cwd=CHECKOUT / "proto", check=True)
    return folder


@pytest.fixture
def schema(compiled):
    """A copy that a test may change before it connects."""
    descriptors = (compiled / "descriptors").read_bytes()
    return descriptor_pb2.FileDescriptorSet.FromString(descriptors).file[0]


@pytest.fixture
def connect(daemon, schema):
    clients = []

    def connect_by(scheme):
        settings = daemon.settings(scheme)
        clients.append(Client(schema, settings["UNIQD_ADDRESS"], settings.get("UNIQD_TOKEN", "")))
        return clients[-1]

    yield connect_by
    for client in clients:
        client.socket.close()


@pytest.fixture(params=["unix", "ipc", "tcp"])
def client(request, connect):
    return connect(request.param)
