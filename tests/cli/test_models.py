"""Comparing and checking whole models: statistics, ranking, choosing members, and one job."""

import json
import os
import re
import struct
from pathlib import Path

import numpy as np
import pytest

from support import (
    answer,
    by_name,
    error_of,
    fp8_values,
    on_terminal,
    plain,
    safetensors_bytes,
    save_safetensors,
    statistics_near,
    statistics_of,
)

MODELS = Path(os.environ.get("UNIQD_TEST_MODELS", "no-models")).resolve()


def assert_has_statistics(result, a, b):
    assert result == result | statistics_near(a, b)


def names_in(table):
    return [line.split("\t")[0] for line in table.splitlines()]


def as_bf16(array):
    bits = array.view("u4")
    return "BF16", ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("u2")


@pytest.fixture
def models():
    """As after a few steps of Adam, all tensors move about as far, whatever their scale."""
    rng = np.random.default_rng(17)
    base, tuned = {}, {}
    for layer in range(30):
        for part, shape in (("weight", (rng.integers(1, 90), 33)), ("bias", 33)):
            name = f"h.{layer}.{part}"
            base[name] = (rng.standard_normal(shape) * 10 ** rng.uniform(-2, 1)).astype("f4")
            tuned[name] = base[name] + rng.choice([-1e-3, 1e-3], shape).astype("f4")
    for folder, tensors in (("base", base), ("tuned", tuned)):
        Path(folder).mkdir()
        save_safetensors(f"{folder}/model.safetensors", tensors)
    return tuned, base


def ranked(tuned, base, key="rel_l2"):
    sign = 1 if key == "cosine" else -1
    return sorted(base, key=lambda name: sign * statistics_of(tuned[name], base[name])[key])


def test_statistics_of_each_tensor_and_of_all(ask, models):
    tuned, base = models
    result = ask("diff", "tuned", "base/", "--atol", 1)
    assert result["equal"]
    assert [member["name"] for member in result["members"]] == list(base)
    for member in result["members"]:
        assert_has_statistics(member, tuned[member["name"]], base[member["name"]])
    assert_has_statistics(result, *(np.concatenate([*m.values()], axis=None) for m in models))
    assert result["max_ulps"] == max(by_name(result, "max_ulps").values())


def test_statistics_of_one_array(save):
    b = np.array([1, -2, 4, np.inf, np.nan], "f4")
    a = b.copy()
    a.view("u4")[:3] += np.array([0, 7, 3], "u4")
    result = answer("diff", save(a), save(b, name="b.npy"))
    assert_has_statistics(result, a, b)
    assert result["max_ulps"] == 7
    assert answer("diff", "a.npy", save(b, "f8", "wide.npy"))["max_ulps"] is None
    shown = on_terminal("diff", "a.npy", "b.npy", "--rtol", 1e-3)
    assert re.search(r"tolerance.*\nOver 3 finite pairs: rel_l2 4.8e-07, .*max_ulps 7\.", shown)


@pytest.mark.parametrize("key", ["rel_l2", "mean_abs", "cosine"])
def test_sorting_ranks_as_numpy_does(key):
    rng = np.random.default_rng(1)
    base = {f"w{i}": rng.standard_normal(500) * rng.uniform(1, 9) for i in range(20)}
    tuned = {name: w + rng.standard_normal(500) * rng.uniform(0.1, 9) for name, w in base.items()}
    np.savez("a.npz", **tuned)
    np.savez("b.npz", **base)
    expected = ranked(tuned, base, key)
    assert list(by_name(answer("diff", "a.npz", "b.npz", "--sort", key), key)) == expected
    top = plain("diff", "a.npz", "b.npz", "--sort", key, "--limit", 3, status=1)
    assert names_in(top) == expected[:3]


def test_a_cut_table_keeps_what_changed_most(models):
    expected = ranked(*models)
    assert names_in(plain("diff", "tuned", "base", status=1)) == list(models[0])
    assert names_in(plain("diff", "tuned", "base", "--limit", 7, status=1)) == expected[:7]
    by_layer = plain("diff", "tuned", "base", "--limit", 7, "--sort", "name", status=1)
    assert names_in(by_layer) == sorted(expected[:7], key=lambda n: (int(n.split(".")[1]), n))
    shown = on_terminal("diff", "tuned", "base", columns=70)
    assert re.findall(r"^  (h\S+)", shown, re.MULTILINE) == expected[:50]
    assert "10 more not shown" in shown


def test_a_narrow_terminal_keeps_the_relative_error_and_the_sort_key(models):
    shown = on_terminal("diff", "tuned", "base", "--sort", "rmse", "--limit", 2, columns=60)
    titles, *lines = re.findall(r"^  .*", shown, re.MULTILINE)
    assert max(map(len, [titles, *lines])) <= 60
    assert {"name", "rel_l2", "rmse"} <= set(titles.split())
    assert "mean_abs" in on_terminal("diff", "tuned", "base", "--limit", 2, columns=200)


def test_differences_without_a_size_come_first():
    ones = np.ones(4)
    np.savez("a.npz", far=ones * 9, near=ones * 2, nan=[np.nan, 1], inf=[np.inf, 1], flat=ones)
    np.savez("b.npz", far=ones, near=ones, nan=[1.0, 1], inf=[1.0, 1], flat=[ones], gone=ones)
    for options in ([], ["--sort", "max_abs"]):
        names = names_in(plain("diff", "a.npz", "b.npz", "--limit", 5, *options, status=1))
        assert (set(names[:4]), names[4]) == ({"nan", "inf", "flat", "gone"}, "far")


def test_a_correct_cast_can_pass(models):
    save_safetensors("half.safetensors", {name: as_bf16(w) for name, w in models[1].items()})
    arguments = ["diff", "half.safetensors", "base", "--rtol"]
    assert set(by_name(answer(*arguments, 2**-8), "status").values()) == {"another type"}
    assert "differs in 60; --ignore-types" in on_terminal(*arguments, 2**-8, "--limit", 1)
    assert answer(*arguments, 2**-8, "--ignore-types")["equal"]
    assert not answer(*arguments, 2**-10, "--ignore-types")["equal"]


def test_types_that_cannot_be_compared_are_not_ignored():
    scales = np.ones(2, "u1")
    save_safetensors("a.safetensors", {"scale": ("F8_E8M0", scales), "at": [1]})
    np.savez("b.npz", scale=scales, at=np.array([1], "M8[s]"))
    result = answer("equal", "a.safetensors", "b.npz", "--ignore-types")
    assert by_name(result, "status") == {"scale": "another type", "at": "another type"}


def test_ignoring_missing_members():
    np.savez("a.npz", w=[1], head=[2])
    np.savez("b.npz", w=[1], old=[3])
    result = answer("diff", "a.npz", "b.npz", "--ignore-missing")
    assert (result["equal"], result["count"]) == (True, 0)
    assert by_name(result, "status")["head"] == "missing in B"
    shown = on_terminal("equal", "a.npz", "b.npz", "--ignore-missing")
    assert "with 1 member each, leaving out 2 that only one has" in shown
    np.savez("c.npz", **{"model.net.w": [1]})
    hint = "no name in common; try --strip-prefix model.net."
    assert hint in error_of("diff", "a.npz", "c.npz", "--ignore-missing")
    assert hint in on_terminal("diff", "c.npz", "a.npz")


@pytest.mark.parametrize("command", ["count base", "distinct base", "info base", "diff tuned base"])
def test_choosing_members(models, command):
    patterns = ["--include", "h.[12].*", "--include", "*.29.*", "--exclude", "*bias"]
    result = answer(*command.split(), *patterns)
    assert list(by_name(result, "name")) == ["h.1.weight", "h.2.weight", "h.29.weight"]
    assert "'bias' matches no tensor" in error_of(*command.split(), *patterns, "--include", "bias")
    assert "leaves no tensor" in error_of(*command.split(), "--exclude", "*")


def test_patterns_see_both_sides_without_their_prefix():
    np.savez("a.npz", **{"module.w": [1], "module.step": [1]})
    np.savez("b.npz", w=[1], extra=[1])
    arguments = ["diff", "a.npz", "b.npz", "--strip-prefix", "module."]
    assert answer(*arguments, "--include", "w")["equal"]
    assert by_name(answer(*arguments, "--include", "e*"), "status") == {"extra": "missing in A"}


def test_percentages():
    rare = np.zeros(100_000)
    rare[0] = 1
    np.savez("a.npz", rare=rare, most=1 - rare, third=[1, 0, 0], empty=[])
    percents = by_name(answer("count", "a.npz", "--sort", "percent"), "percent")
    assert list(percents) == ["most", "third", "rare", "empty"]
    assert percents == pytest.approx(
        {"most": 99.999, "third": 100 / 3, "rare": 1e-3, "empty": None}
    )
    shown = on_terminal("count", "a.npz")
    assert re.findall(r"[<>\d.]+%", shown) == ["50.00%", "<0.01%", ">99.99%", "33.33%"]


def test_members_share_a_job(daemon, models):
    settings = daemon.settings("unix")

    def jobs_done():
        return sum(device["jobs_done"] for device in answer("status", env=settings)["devices"])

    answer("put", "base", "base", env=settings)
    for command in ("diff tuned base", "equal tuned @base", "count @base --where isnan(x)"):
        before = jobs_done()
        assert len(answer(*command.split(), "--on", "cpu", env=settings)["members"]) == 60
        assert jobs_done() == before + 1
    answer("rm", "base", env=settings)


def test_members_that_outgrow_a_window():
    """The second starts a new job, and the third is cut into several."""
    lengths = {"a": 200 << 20, "b": 100 << 20, "c": 300 << 20, "d": 1}
    header, end = {}, 0
    for name, length in lengths.items():
        header[name] = {"dtype": "U8", "shape": [length], "data_offsets": [end, end + length]}
        end += length
    with open("a.safetensors", "wb") as file:
        file.write(safetensors_bytes(header))
        for value, length in enumerate(lengths.values(), 1):
            file.seek(length - 1, os.SEEK_CUR)
            file.write(bytes([value]))
    result = answer("count", "a.safetensors", "--where", "x > 0 and x != 2")
    assert by_name(result, "count") == {"a": 1, "b": 0, "c": 1, "d": 1}


def test_thousands_of_members_of_mixed_types():
    tensors = {f"t{i}": np.full(i % 5, i % 3, ["f4", "i8", "f2", "u1"][i % 4]) for i in range(9000)}
    save_safetensors("a.safetensors", tensors)
    counts = by_name(answer("count", "a.safetensors", "--value", 2), "count")
    assert counts == {name: np.sum(tensor == 2) for name, tensor in tensors.items()}
    save_safetensors("b.safetensors", tensors | {"t8999": tensors["t8999"] + 1})
    assert names_in(plain("diff", "a.safetensors", "b.safetensors", status=1)) == ["t8999"]


def test_positions_in_members_that_are_stored_transposed():
    grid = np.zeros((3, 4), order="F")
    changed = grid.copy("F")
    changed[2, 0] = changed[1, 3] = 1
    np.savez("a.npz", f=changed, c=changed.copy("C"), mixed=changed)
    np.savez("b.npz", f=grid, c=grid.copy("C"), mixed=grid.copy("C"))
    for order, position in (("C", [1, 3]), ("F", [2, 0])):
        result = answer("diff", "a.npz", "b.npz", "--order", order)
        assert list(by_name(result, "position").values()) == [position] * 3


WIDENINGS = {
    "F32": lambda data: data.view("f4"),
    "BF16": lambda data: (data.view("u2").astype("u4") << 16).view("f4"),
    "F8_E4M3": lambda data: fp8_values(3)[data],
}


def read_floats(path):
    content = np.memmap(path, "u1", "r")
    start = 8 + struct.unpack("<Q", content[:8])[0]
    header = json.loads(content[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        data = content[start:][slice(*entry["data_offsets"])]
        yield name, WIDENINGS[entry["dtype"]](data)


@pytest.mark.skipif(not MODELS.is_dir(), reason="no checkpoints; set UNIQD_TEST_MODELS")
@pytest.mark.parametrize("copy", ["tuned", "bf16", "fp8"])
def test_real_checkpoints_rank_as_in_numpy(copy):
    """The folder holds base/, tuned/, bf16/ and fp8/, each with a model.safetensors."""
    base = dict(read_floats(MODELS / "base/model.safetensors"))
    errors = {
        name: statistics_of(tensor, base[name])["rel_l2"]
        for name, tensor in read_floats(MODELS / copy / "model.safetensors")
    }
    result = answer("diff", MODELS / copy, MODELS / "base", "--sort", "rel_l2", "--ignore-missing")
    found = {name: error for name, error in by_name(result, "rel_l2").items() if name in errors}
    assert found == pytest.approx(errors, rel=1e-6)
    assert [errors[name] for name in found] == sorted(errors.values(), reverse=True)
