"""mmcv's `SyncBatchNorm`, against torch's batch normalisation of the whole batch. Threads play the processes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from mmcv.ops import SyncBatchNorm
from torch.testing import assert_close

import torch

CHANNELS = 3


@pytest.fixture
def on_ranks(monkeypatch):
    """Gives each part to a layer of its own. Returns each one's layer, result, and gradient for its part."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")

    def run(parts, slopes, **options):
        store = torch.distributed.HashStore()

        def work(rank):
            group = torch.distributed.ProcessGroupGloo(store, rank, len(parts), timedelta(seconds=60))
            layer, part = prepared(SyncBatchNorm(CHANNELS, group=group, **options)), parts[rank].clone()
            result = layer(part.requires_grad_())
            result.backward(slopes[rank])
            return layer, result, part.grad

        with ThreadPoolExecutor(len(parts)) as pool:
            return zip(*pool.map(work, range(len(parts))))

    return run


def prepared(layer):
    if layer.affine:
        layer.weight.data, layer.bias.data = torch.tensor([0.5, -1, 2]), torch.tensor([0.0, 3, -1])
    return layer


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("options", [{}, {"affine": False}, {"track_running_stats": False}, {"momentum": None}])
@pytest.mark.parametrize(("mode", "sizes"), [("default", [4]), ("default", [2, 2]), ("N", [1, 3]), ("N", [4, 0])])
def test_the_parts_are_normalised_as_the_whole(on_ranks, mode, sizes, options):
    whole, slope = 100 + 3 * random(4, CHANNELS, 2, 5), random(4, CHANNELS, 5, 2).mT
    layers, results, gradients = on_ranks(whole.split(sizes), slope.split(sizes), stats_mode=mode, **options)
    reference = prepared(torch.nn.BatchNorm2d(CHANNELS, **options))
    expected = reference(whole.requires_grad_())
    expected.backward(slope)
    close = {"rtol": 1e-4, "atol": 1e-4}
    assert_close((torch.cat(results), torch.cat(gradients)), (expected, whole.grad), **close)
    for name, weight in reference.named_parameters():
        assert_close(sum(getattr(layer, name).grad for layer in layers), weight.grad, **close)
    for layer in layers:
        assert_close(layer.state_dict(), reference.state_dict(), **close)


def test_by_default_each_process_counts_alike(on_ranks):
    parts = torch.zeros(1, CHANNELS), torch.full((3, CHANNELS), 4.0)
    _, results, _ = on_ranks(parts, parts, affine=False, eps=0)
    assert torch.cat(results)[:, 0].tolist() == [-1, 1, 1, 1]


def test_no_input_anywhere_leaves_the_running_statistics(on_ranks):
    parts = [torch.empty(0, CHANNELS, 2)] * 2
    (layer, _), _, _ = on_ranks(parts, parts, stats_mode="N")
    assert (layer.running_mean.tolist(), layer.running_var.tolist()) == ([0] * CHANNELS, [1] * CHANNELS)
    assert layer.weight.grad.tolist() == [0] * CHANNELS


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_summed_in_float32(on_ranks, dtype):
    part = (1000 * random(8, CHANNELS, 50)).to(dtype)
    _, (result,), _ = on_ranks([part], [part], affine=False)
    assert_close(result, torch.nn.functional.batch_norm(part.float(), None, None, training=True).to(dtype))
