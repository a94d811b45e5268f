"""Times deformable convolution v2 beside torchvision's on one CPU thread, and measures its memory, for docs/mmcv.md."""

from __future__ import annotations

import resource
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, Callable

import torchvision  # type: ignore[import-untyped]

import torch
from geomops.torch._compat.mmcv.convolutions import modulated_deform_conv2d

CHANNELS, HEIGHT, WIDTH = 256, 50, 84
SPREADS = 0, 2, 20  # of the offsets, in pixels: as training starts, as it ends, and all over the map
BATCHES = 1, 4, 16


def ours(*tensors: Any) -> Any:
    return modulated_deform_conv2d(*tensors, padding=1)  # type: ignore[misc]


def theirs(maps: Any, offset: Any, mask: Any, weight: Any, bias: Any) -> Any:
    return torchvision.ops.deform_conv2d(maps, offset, weight, bias, padding=1, mask=mask)


def inputs(batch: int, spread: float) -> list[torch.Tensor]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    maps, offset, mask = (torch.randn(batch, channels, HEIGHT, WIDTH) for channels in (CHANNELS, 18, 9))
    tensors = maps, offset.mul_(spread), mask.sigmoid_(), torch.randn(CHANNELS, CHANNELS, 3, 3), torch.randn(CHANNELS)
    return [tensor.requires_grad_() for tensor in tensors]


def step(function: Callable[..., Any], tensors: list[torch.Tensor], backward: bool) -> list[torch.Tensor]:
    """The result and the gradients. The result stands in for its own gradient."""
    with torch.set_grad_enabled(backward):
        result = function(*tensors)
    return [result, *(torch.autograd.grad(result, tensors, result.detach()) if backward else ())]


def spare_megabytes(batch: int) -> float:
    """By how much a step raises the peak of a new process, beyond what it returns."""
    tensors = inputs(batch, 2)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    returned = sum(tensor.nbytes for tensor in step(ours, tensors, backward=True))
    return (1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) - returned) / 1e6


def main() -> None:
    for batch in BATCHES:  # first, as a child inherits its parent's peak
        with ProcessPoolExecutor(1, get_context("spawn")) as child:
            print(
                f"batch of {batch}: {child.submit(spare_megabytes, batch).result():.0f} MB beyond result and gradients"
            )
    for spread in SPREADS:
        for backward in False, True:
            calls = [partial(step, function, inputs(1, spread), backward) for function in (ours, theirs)]
            mine, peer = (1e3 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=3)) for call in calls)
            job = "with backward" if backward else "forward"
            print(
                f"offsets of {spread} pixels, {job}: {mine:.0f} ms, torchvision {peer:.0f} ms, {peer / mine:.1f} times"
            )


if __name__ == "__main__":
    main()
