"""Whole tasks on PyTorch's tensors, as steps: ours against PyTorch's own calls."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable, Iterable
from typing import Any

from job import Array, Arrays
from libraries import PyTorch
from steps import between_kernels
from tasks import GIB, Findings, Peer, Shapes, Task

STATISTICS = ("count", "max_abs", "max_rel", "mean_abs", "rmse", "rel_l2", "cosine")
GRADIENT_BLOCKS = 16
LONGEST_ROW = 256
VOCABULARY = 50000
EMBEDDING_WIDTH = 32
FEATURE_IDS = 10**7
POINTS = {"scan": 120_000, "map": 4_000_000}  # when large arrays have 1 GiB
VOXEL_METRES = 0.2
VOXEL_BITS = 21


def bytes_of(tensors: Iterable[Array]) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def raises(call: Callable[[], object]) -> bool:
    try:
        call()
    except AssertionError:
        return True
    return False


class TensorTasks:
    def __init__(self, library: PyTorch, task: Task) -> None:
        self.library, self.task, self.torch = library, task, library.xp
        self.uniqd: Any = importlib.import_module("uniqd")
        self.torch.manual_seed(task.seed)

    def race(
        self,
        ours: Callable[[], object],
        peer: Callable[[], object],
        size: int,
        **other_peers: Callable[[], object],
    ) -> Findings:
        """Net of an empty step. The other peers are other ways to write it in PyTorch."""
        cuda = self.torch.cuda if self.library.on_gpu else None
        empty_us = self.task.time_us(between_kernels(self.library, lambda: None))

        def net_us(call: Callable[[], object]) -> float:
            return self.task.time_us(between_kernels(self.library, call)) - empty_us

        calls = {"PyTorch": peer} | {f"PyTorch {way}": call for way, call in other_peers.items()}
        peers = [Peer(name, self.library.version, net_us(call)) for name, call in calls.items()]
        if cuda:
            cuda.reset_peak_memory_stats()
        us = net_us(ours)
        taken = cuda.max_memory_allocated() - cuda.memory_allocated() if cuda else 0
        return Findings(us, str(self.uniqd.ran_on()), size, taken_mib=taken / 2**20, peers=peers)

    def normal(self, shape: tuple[int, ...], deviation: float) -> Array:
        return self.torch.empty(shape, device=self.library.device).normal_(0, deviation)

    def gradient_shapes(self) -> Shapes:
        """193 tensors as in GPT-2, which in f32 take a quarter of --bytes."""
        width = self.task.scaled_width(512)
        layers = {"qkv": (3, 1), "out": (1, 1), "up": (4, 1), "down": (1, 4)}
        block: Shapes = {}
        for name, (rows, columns) in layers.items():
            block |= {name: (rows * width, columns * width), f"{name}.bias": (rows * width,)}
        block |= {name: (width,) for name in ("norm1", "norm1.bias", "norm2", "norm2.bias")}
        shapes: Shapes = {"embedding": (64 * width, width)}
        for index in range(GRADIENT_BLOCKS):
            shapes |= {f"blocks.{index}.{name}": shape for name, shape in block.items()}
        return shapes

    # A diff of two models

    def two_models(self) -> tuple[Arrays, Arrays]:
        """A model and its fine-tuned copy, or else its cast. Nearly all pairs differ."""
        torch = self.torch
        types, deviation, change = {
            "bf16": ((torch.bfloat16,) * 2, 0.02, 0.1),
            "f32-bf16": ((torch.float32, torch.bfloat16), 0.02, 0),
            "f8e4m3": ((torch.float8_e4m3fn,) * 2, 32, 1),
        }[self.task.variant]
        a, b = {}, {}
        for name, shape in self.task.model_shapes().items():
            base = self.normal(shape, deviation)
            tuned = base + self.normal(shape, deviation * change) if change else base
            a[name], b[name] = tuned.to(types[0]), base.to(types[1])
        return a, b

    def statistics(self, a: Arrays, b: Arrays, dtype: Any) -> list[list[float]]:
        """With one wait for the GPU. It is let off max_ulps, the indices and the NaNs."""
        torch, rows = self.torch, []
        for name, tensor in a.items():
            x, y = tensor.view(-1).to(dtype), b[name].view(-1).to(dtype)
            gap = (x - y).abs_()
            gap_norm, x_norm, y_norm = map(torch.linalg.vector_norm, (gap, x, y))
            relative = (gap / y).abs_().nan_to_num_(0, math.inf)
            sums = (gap.count_nonzero().to(dtype), gap.max(), relative.max(), gap.mean())
            norms = (gap_norm / len(x) ** 0.5, gap_norm / y_norm, x @ y / x_norm / y_norm)
            rows.append(torch.stack([*sums, *norms]))
        return list(torch.stack(rows).tolist())

    def most_ulps(self, x: Array, y: Array) -> int:
        def rank(tensor: Array) -> Array:
            integer = self.torch.int16 if tensor.itemsize == 2 else self.torch.int8
            bits = tensor.view(integer).int()
            return bits.where(bits >= 0, self.torch.iinfo(integer).min - bits)

        return int((rank(x) - rank(y)).abs_().max())

    def model_diff(self) -> Findings:
        a, b = self.two_models()
        ours = functools.partial(self.uniqd.compare, a, b)
        peer = functools.partial(self.statistics, a, b, self.torch.float32)
        findings = self.race(ours, peer, bytes_of([*a.values(), *b.values()]))
        found = ours()
        for name, row in zip(a, self.statistics(a, b, self.torch.float64), strict=True):
            for key, want in zip(STATISTICS, row, strict=True):
                tolerance = 0 if key == "count" else 2e-6
                findings.expect(f"{key} of {name}", getattr(found[name], key), want, tolerance)
            if a[name].dtype == b[name].dtype:
                want = self.most_ulps(a[name], b[name])
                findings.expect(f"max_ulps of {name}", found[name].max_ulps, want)
        return findings

    # Checks in a training loop or a test

    def non_finite(self) -> Findings:
        torch = self.torch
        gradients = [self.normal(shape, 1e-3) for shape in self.gradient_shapes().values()]

        def ours() -> bool:
            return bool(self.uniqd.count_if(self.uniqd.each(gradients), "not isfinite(x)"))

        def peer() -> bool:
            return not math.isfinite(torch.stack(torch._foreach_norm(gradients)).sum().item())

        findings = self.race(ours, peer, bytes_of(gradients))
        findings.expect("the answer for finite gradients", (ours(), peer()), (False, False))
        for gradient, value in (gradients[0], math.nan), (gradients[-1], -math.inf):
            gradient.view(-1)[-1] = value
            findings.expect(f"the answer with a {value}", (ours(), peer()), (True, True))
            gradient.view(-1)[-1] = 0
        return findings

    def assert_close(self) -> Findings:
        is_model = self.task.variant == "bf16"
        shapes = self.task.model_shapes() if is_model else self.gradient_shapes()
        dtype = self.torch.bfloat16 if is_model else self.torch.float32
        expected = {name: self.normal(shape, 0.02).to(dtype) for name, shape in shapes.items()}
        nudge = 1 + self.torch.finfo(dtype).eps
        actual = {name: tensor * nudge for name, tensor in expected.items()}
        ours, peer = (
            functools.partial(importlib.import_module(module).assert_close, actual, expected)
            for module in ("uniqd.testing", "torch.testing")
        )
        findings = self.race(ours, peer, 2 * bytes_of(expected.values()))
        actual["embedding"].view(-1)[-1] = 1
        findings.expect("whether a far value fails", (raises(ours), raises(peer)), (True, True))
        return findings

    # Deduplication

    def ragged_rows(self) -> Findings:
        """Each row comes about twice. PyTorch is given them as a padded matrix."""
        torch, device = self.torch, self.library.device
        rows = max(100 * 1024 * self.task.large_bytes // GIB, 2)
        texts = torch.randint(VOCABULARY, (rows // 2, LONGEST_ROW), device=device).int()
        lengths = torch.randint(1, LONGEST_ROW + 1, (rows // 2,), device=device)
        chosen = torch.randint(rows // 2, (rows,), device=device)
        is_token = torch.arange(LONGEST_ROW, device=device) < lengths[chosen, None]
        padded = texts[chosen].where(is_token, -1)
        tokens = padded[is_token]
        offsets = torch.nn.functional.pad(lengths[chosen].cumsum(0), (1, 0))
        options = {"offsets": offsets, "whole_rows": True, "sorted": False}
        ours = functools.partial(self.uniqd.unique, tokens, return_inverse=True, **options)
        peer = functools.partial(torch.unique, padded, return_inverse=True, dim=0)
        findings = self.race(ours, peer, tokens.nbytes + offsets.nbytes)

        (values, inverse, kept_offsets), (want_rows, want_inverse) = ours(), peer()
        firsts = torch.full((len(want_rows),), rows, device=device)
        firsts.scatter_reduce_(0, want_inverse, torch.arange(rows, device=device), "amin")
        kept = firsts.sort().values
        for what, got, want in [
            ("inverse", inverse, torch.searchsorted(kept, firsts[want_inverse])),
            ("values", values, padded[kept][is_token[kept]]),
            ("offsets", kept_offsets.diff(), offsets.diff()[kept]),
        ]:
            findings.expect(f"the agreement of the {what}", torch.equal(got, want), True)
        findings.bytes += bytes_of([values, inverse, kept_offsets])
        return findings

    def recommender_batch(self) -> Findings:
        """Each different id is looked up once in a hashed table, and goes back to its samples."""
        torch, device = self.torch, self.library.device
        samples, features = map(int, self.task.variant.split("x"))
        ids = (FEATURE_IDS ** torch.rand(samples, features, device=device)).long()
        ids += torch.arange(features, device=device) << 40
        table = self.normal((self.task.large_bytes // 4 // EMBEDDING_WIDTH, EMBEDDING_WIDTH), 1)

        def embed(unique: Callable[..., Any]) -> tuple[Array, Array]:
            distinct, inverse = unique(ids, return_inverse=True, sorted=False)
            rows = table.index_select(0, distinct % len(table))
            return rows, torch.nn.functional.embedding(inverse, rows)

        ours, peer = (functools.partial(embed, each.unique) for each in (self.uniqd, torch))
        (rows, vectors), (want_rows, want_vectors) = ours(), peer()
        findings = self.race(ours, peer, bytes_of([ids, rows, vectors]))
        findings.expect("the number of different ids", len(rows), len(want_rows))
        findings.expect("the agreement of the vectors", torch.equal(vectors, want_vectors), True)
        return findings

    def downsampling(self) -> Findings:
        """The centroid of each voxel, of points near the ground that thin out with distance."""
        torch = self.torch
        count = max(POINTS[self.task.variant] * self.task.large_bytes // GIB, 16)
        points = self.normal((count, 3), 1) * math.sqrt(count) / 40
        points[:, 2] = self.normal((count,), 0.1)
        weights = 1 << VOXEL_BITS * torch.arange(3, device=points.device)
        wanted = {"return_inverse": True, "return_counts": True, "sorted": False}

        def centroids(group: Callable[[Array], Any]) -> tuple[Array, Array]:
            _, inverse, counts = group((points / VOXEL_METRES).floor_().int())
            sums = points.new_zeros(len(counts), 3).index_add_(0, inverse, points)
            return sums.div_(counts[:, None]), inverse

        ours, peer, packed = (
            functools.partial(centroids, group)
            for group in (
                lambda voxels: self.uniqd.unique(voxels, dim=0, **wanted),
                lambda voxels: torch.unique(voxels, dim=0, **wanted),
                lambda voxels: torch.unique((voxels * weights).sum(1), **wanted),
            )
        )
        found, inverse = ours()
        findings = self.race(ours, peer, bytes_of([points, found]), packed=packed)
        for want, want_inverse in peer(), packed():
            findings.expect("the number of voxels", len(found), len(want))
            are_close = torch.allclose(found[inverse], want[want_inverse], atol=1e-3)
            findings.expect("the agreement of the centroids", are_close, True)
        return findings
