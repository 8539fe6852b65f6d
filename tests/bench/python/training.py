"""A PyTorch training loop, as a neighbour of the daemon's on the GPU."""

from __future__ import annotations

import functools
from collections.abc import Callable

from libraries import PyTorch


@functools.cache
def training_step(library: PyTorch) -> Callable[[], None]:
    """A perceptron that is wide enough for the GPU, not Python, to be the bottleneck."""
    torch, device = library.xp, library.device
    width = 4096 if library.on_gpu else 128
    layers = [
        layer
        for _ in range(4)
        for layer in (torch.nn.Linear(width, width, device=device), torch.nn.GELU())
    ]
    model = torch.nn.Sequential(*layers)
    batch, targets = torch.randn(2, width // 8, width, device=device)

    def step() -> None:
        model.zero_grad()
        loss = torch.nn.functional.mse_loss(model(batch), targets)
        loss.backward()
        with torch.no_grad():
            for weights in model.parameters():
                weights.sub_(weights.grad, alpha=0.01)
        loss.item()  # waits for the GPU, as a loop that logs does

    return step
