"""DistributedDataParallel on loopback. Run as a script, this file is one of the two workers."""

import os
import subprocess
import sys

from torch.testing import assert_close

import geomops
import torch


def regression_step(wrap, share):
    """The gradients of a small box head with an IoU loss, on a share of eight samples."""
    torch.manual_seed(0)
    head = torch.nn.Linear(6, 4)
    features, anchors = torch.randn(8, 6)[share], torch.rand(8, 4)[share] + torch.tensor([0, 0, 20, 20])
    model = wrap(head)
    (1 - geomops.iou(anchors + model(features), anchors + 1, aligned=True)).mean().backward()
    return [head.weight.grad, head.bias.grad]


def worker(rank, folder):
    torch.distributed.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
    torch.save(regression_step(torch.nn.parallel.DistributedDataParallel, slice(rank, None, 2)), f"{folder}/{rank}")
    torch.distributed.destroy_process_group()


def test_two_processes_give_the_gradients_of_one(tmp_path):
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    workers = [subprocess.Popen([sys.executable, __file__, str(rank), tmp_path], env=environment) for rank in range(2)]
    try:
        assert [each.wait(timeout=300) for each in workers] == [0, 0]
    finally:
        for each in workers:
            each.kill()
    expected = regression_step(lambda head: head, slice(None))
    assert all(gradient.abs().min() > 0 for gradient in expected)
    for rank in range(2):
        assert_close(torch.load(tmp_path / str(rank), weights_only=True), expected)


if __name__ == "__main__":
    worker(int(sys.argv[1]), sys.argv[2])
