"""voxel_reduce's derivatives, and the tables against dense convolution."""

import pytest

import geomops
import torch
from geomops._tools.cases.voxels.scenes import random_cells


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("reduce", ["mean", "sum", "max"])
def test_derivatives(rng, reduce, padded):
    cells = torch.from_numpy(random_cells(rng, 12, (2, 1, 1, 2)))
    cells[3, 2] = -1
    features = torch.from_numpy(rng.random((12, 2))).requires_grad_()

    def reduced(features):
        return geomops.voxel_reduce(features, cells, reduce, padded=padded)[0]

    assert torch.autograd.gradcheck(reduced, features, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(reduced, features)
    torch.testing.assert_close(
        torch.func.jacrev(reduced)(features), torch.autograd.functional.jacobian(reduced, features)
    )


def test_the_lowest_of_equal_maxima_takes_the_gradient(backend):
    features = torch.tensor([[9.0, 9], [1, 5], [7, 2], [7, 5], [0, 0]], requires_grad=True)
    cells = torch.tensor([-1, 4, 4, 4, 0])[:, None].expand(5, 4)
    geomops.voxel_reduce(features, cells, "max")[0].backward(torch.tensor([[1.0, 2], [3, 4]]))
    assert features.grad.tolist() == [[0, 0], [0, 4], [3, 0], [0, 0], [1, 2]]


@pytest.mark.parametrize("options", [{"stride": 2, "padding": 1}, {"stride": (1, 3, 2), "padding": 2, "dilation": 2}])
def test_a_gather_and_a_product_are_a_convolution(options):
    torch.manual_seed(0)
    dense = torch.rand(2, 1, 5, 6, 7, dtype=torch.float64) * (torch.rand(2, 1, 5, 6, 7) < 0.05)
    weight, cells = torch.rand(1, 1, 3, 2, 3, dtype=torch.float64), dense[:, 0].nonzero()
    expected = torch.conv3d(dense, weight, **options)[:, 0]
    outputs, table = geomops.voxel_neighbors(cells, (5, 6, 7), (3, 2, 3), **options)
    assert torch.equal(outputs.long(), expected.nonzero())
    gathered = torch.cat([dense[dense != 0], dense.new_zeros(1)])[table.long()]
    torch.testing.assert_close(gathered @ weight.flatten(), expected[expected != 0])
