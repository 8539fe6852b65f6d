"""docs/protocol.md is enough to write a client."""

import re
import subprocess
import sys

import numpy as np
import pytest
from support import CHECKOUT

from stock_client import TIMEOUT_S, Refusal

PAGE = (CHECKOUT / "docs/protocol.md").read_text()
RUNS = np.array([4, 4, 5, 5, 5, 4], "<i4")


def i32(length, **where):
    return {"type": "I32", "length": length, **where}


def numbers(payload):
    return np.frombuffer(payload, "<i4").tolist()


def test_the_pages_frame(connect):
    lines = re.findall(r"^(?:[0-9a-f]{2}(?: {1,2}|$))+", PAGE, re.MULTILINE)
    reply, payload = connect("ipc").exchange(bytes.fromhex("".join(lines)))
    assert (reply.id, reply.status, reply.result.count, payload) == (1, 0, 2, b"")


def test_the_pages_program(daemon, compiled):
    program = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    command = [sys.executable, "-c", program, daemon.address("ipc")]
    assert subprocess.check_output(command, cwd=compiled, timeout=TIMEOUT_S) == b"(4, 5, 4)\n"


def test_outputs_follow_one_another_cut_to_the_count(client):
    outputs = {"output": i32(6), "counts": i32(6), "inverse": i32(6)}
    result, payload = client.job("UNIQUE", RUNS.tobytes(), input=i32(6), **outputs)
    assert result.count == 3
    assert numbers(payload) == [4, 5, 4] + [2, 3, 1] + [0, 0, 1, 1, 1, 2]


def test_too_small_an_output_still_has_a_result(client):
    with pytest.raises(Refusal, match="^E_OUTPUT_FULL") as refusal:
        client.job("UNIQUE", RUNS.tobytes(), input=i32(6), output=i32(2))
    assert (refusal.value.reply.result.count, numbers(refusal.value.payload)) == (3, [4, 5])


def test_predicates(client):
    for predicate in (
        {"comparison": "GT", "value": {"signed_value": 4}},
        {"text": b"x % 2 == $0", "parameters": [{"unsigned_value": 1}]},
    ):
        assert client.job("COUNT", RUNS.tobytes(), input=i32(6), predicate=predicate)[0].count == 3


def test_distinct_unsorted_and_with_a_minimum_count(client):
    keys = np.array([5, 5, 5, 4, 5], "<i4").tobytes()
    options = {"input": i32(5), "output": i32(5), "inverse": i32(5)}
    assert numbers(client.job("DISTINCT", keys, unsorted=True, **options)[1])[:2] == [5, 4]
    assert numbers(client.job("DISTINCT", keys, min_count=2, **options)[1]) == [5, 0, 0, 0, -1, 0]


def test_many_arrays_with_a_list_sent_ahead(client):
    client.ask(children={"list": 7, "arrays": [i32(6)]})
    children = {"list": 7, "arrays": [i32(2, offset=8), i32(0)]}
    results = {"type": "RECORD", "length": 3, "record": {"size": 192}}
    many = {"type": "EACH", "length": 3}
    result, payload = client.job(
        "COUNT", RUNS.tobytes(), input=many, results=results, children=children
    )
    assert result.count == 8
    assert np.frombuffer(payload, "<u8").reshape(3, -1)[:, 0].tolist() == [6, 2, 0]


def test_a_zip_comes_back_column_by_column(client):
    record = {"size": 8, "fields": [{"type": "I32"}, {"type": "I32", "offset": 4}]}
    pairs = {"type": "RECORD", "length": 5, "record": record, "is_zip": True}
    children = {"arrays": [i32(5), i32(5, offset=4), i32(5), i32(5)]}
    _, payload = client.job("UNIQUE", RUNS.tobytes(), input=pairs, output=pairs, children=children)
    assert numbers(payload) == [4, 4, 5, 5] + [4, 5, 5, 4]


def test_a_set(client):
    options = {"input": i32(6), "set": i32(1), "mask": {"type": "BOOL", "length": 6}}
    result, mask = client.job("ISIN", RUNS.tobytes(), invert=True, **options)
    assert (result.count, list(mask)) == (3, [0, 0, 1, 1, 1, 0])


def test_two_inputs_in_one_payload(client):
    backwards = i32(6, offset=24 + 20, stride=-4)
    result, _ = client.job("MISMATCH", RUNS.tobytes() * 2, input=i32(6), other=backwards)
    assert (result.equal, result.found, result.index) == (False, True, 1)


def test_a_resident_array_moves_in_the_largest_chunks(client):
    chunk = client.ask(hello={})[0].hello.max_payload // 4
    values = np.random.default_rng(1).integers(0, 3, 2 * chunk, "<i4")
    handle = client.ask(allocate={"bytes": values.nbytes})[0].handle
    for start in (0, chunk):
        part, sent = i32(chunk, handle=handle, offset=4 * start), values[start:][:chunk].tobytes()
        client.job("COPY", sent, input=i32(chunk), output=part)
        assert client.job("COPY", input=part, output=i32(chunk))[1] == sent
    whole = i32(values.size, handle=handle)
    assert client.job("COUNT", input=whole)[0].count == np.count_nonzero(values)
    client.ask(release=handle)
    with pytest.raises(Refusal, match="^E_HANDLE"):
        client.job("COUNT", input=whole)


def test_unique_in_place_in_shared_memory(connect, daemon):
    nng, local = connect("ipc"), connect("unix")
    assert f"unix://{nng.ask(hello={})[0].hello.local_socket}" == daemon.address("unix")
    values = np.random.default_rng(2).integers(0, 3, 1 << 20, "<i4")
    expected = values[np.diff(values, prepend=-1) != 0]
    handle, memory = local.share(values.nbytes)
    memory[:] = values.tobytes()
    array = i32(values.size, handle=handle)
    result, payload = nng.job("UNIQUE", input=array, output=array)
    assert (result.count, payload) == (expected.size, b"")
    assert memory[: expected.nbytes] == expected.tobytes()
    with pytest.raises(Refusal, match="^E_HANDLE"):
        connect("tcp").job("COUNT", input=array)


def test_a_named_array(client, connect):
    put = client.ask(put={"name": b"runs"})[0].put
    member = {"type": "I32", "shape": [2, 3]}
    client.ask(RUNS[:4].tobytes(), append={"put": put, "member": member, "bytes": 16})
    client.ask(RUNS[4:].tobytes(), append={"put": put, "bytes": 8})
    client.ask(commit=put)

    reader = connect("ipc")
    assert [entry.name for entry in reader.ask(list={})[0].listing.entries] == [b"runs"]
    (found,) = reader.ask(lookup={"name": b"runs"})[0].contents.members
    assert found.shape == [2, 3]
    reference = {"name": b"runs", "member": found.name, "form": found.form}
    assert reader.job("UNIQUE_COUNT", input=i32(6, named=reference))[0].count == 3
    handle = reader.ask(open=reference)[0].handle
    assert reader.job("COPY", input=i32(6, handle=handle), output=i32(6))[1] == RUNS.tobytes()

    client.ask(remove=b"runs")
    with pytest.raises(Refusal, match="^E_NOT_FOUND"):
        reader.ask(lookup={"name": b"runs"})


def test_an_unreadable_frame_is_answered_with_id_0(client):
    reply, _ = client.exchange(b"\x09\0\0\0short")
    assert (reply.id, reply.status) == (0, 13)
    assert "truncated" in reply.message
    assert client.job("COUNT", RUNS.tobytes(), input=i32(6))[0].count == 6


def test_tcp_needs_the_token(connect):
    client = connect("tcp")
    client.token = ""
    with pytest.raises(Refusal, match="^E_DENIED.*token"):
        client.ask(hello={})
