"""A client that has only uniqd.proto, docs/protocol.md, pynng and stock protobuf."""

import fcntl
import itertools
import mmap
import os
import socket
import struct

import pynng
from google.protobuf import descriptor_pool, message_factory

TIMEOUT_S = 120
LARGEST_LOCAL_FRAME = 4 + 48 * 1024 + 128 * 1024


def join_frame(message, payload=b""):
    return struct.pack("<I", len(message)) + message + payload


def split_frame(frame):
    end = 4 + struct.unpack_from("<I", frame)[0]
    return frame[4:end], frame[end:]


def message_class(schema, name):
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"uniqd.{name}"))


def name_of(message, field):
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    return values[getattr(message, field)].name


class Refusal(Exception):
    def __init__(self, reply, payload):
        super().__init__(f"{name_of(reply, 'status')}: {reply.message}")
        self.reply, self.payload = reply, payload


class Client:
    def __init__(self, schema, address, token="", tls_config=None):
        self.request_class = message_class(schema, "Request")
        self.reply_class = message_class(schema, "Reply")
        self.token = token
        self.ids = itertools.count(1)
        if address.startswith("unix://"):
            self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self.socket.settimeout(TIMEOUT_S)
            self.socket.connect(address.removeprefix("unix://"))
        else:
            timeout_ms = TIMEOUT_S * 1000
            self.socket = pynng.Req0(
                resend_time=-1, recv_max_size=0, send_timeout=timeout_ms, recv_timeout=timeout_ms
            )
            if tls_config:
                self.socket.tls_config = tls_config
            self.socket.dial(address, block=True)

    def exchange(self, frame, descriptors=()):
        if isinstance(self.socket, pynng.Req0):
            self.socket.send(frame)
            answer = self.socket.recv()
        else:
            socket.send_fds(self.socket, [frame], descriptors)
            answer = self.socket.recv(LARGEST_LOCAL_FRAME)
        message, payload = split_frame(answer)
        return self.reply_class.FromString(message), payload

    def ask(self, payload=b"", descriptors=(), **kind):
        request = self.request_class(id=next(self.ids), token=self.token, **kind)
        frame = join_frame(request.SerializeToString(), payload)
        reply, returned = self.exchange(frame, descriptors)
        assert reply.id == request.id
        if reply.status:
            raise Refusal(reply, returned)
        return reply, returned

    def job(self, operation, payload=b"", **fields):
        reply, returned = self.ask(payload, job={"operation": operation, **fields})
        return reply.result, returned

    def share(self, size):
        """A handle, and the memory that it stands for."""
        descriptor = os.memfd_create("array", os.MFD_ALLOW_SEALING)
        try:
            os.posix_fallocate(descriptor, 0, size)
            fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
            reply, _ = self.ask(descriptors=[descriptor], share={})
            return reply.handle, mmap.mmap(descriptor, size)
        finally:
            os.close(descriptor)
