"""The sparse layers of mmcv, of the spconv that we supply and of the real one, against dense convolution.

scripts/test_torch.sh runs this file again with the real spconv, which is then a reference too.
"""

import importlib
import io
import pickle

import mmcv.ops
import numpy as np
import pytest
from torch.nn import functional
from torch.testing import assert_close

import geomops
import torch
from geomops.torch._compat import _sparse
from geomops.torch._compat.spconv.supplied.spconv import pytorch as supplied
from geomops.torch._compat.spconv.supplied.spconv import utils
from ports.porting import unported, with_gradients

geomops.torch.register_spconv()
geomops.torch.register_mmdet3d()
spconv = importlib.import_module("spconv.pytorch")
IS_REAL = "supplied" not in spconv.__file__

pytestmark = pytest.mark.filterwarnings("ignore:Using a non-tuple sequence")
with_the_real_one = pytest.mark.skipif(not IS_REAL, reason="needs the real spconv")
each_package = pytest.mark.parametrize("package", [mmcv.ops, spconv], ids=["mmcv", "spconv"])
SHAPE = 5, 8, 7
WINDOWS = [(3, 1, 1, 1), (3, 2, 1, 1), (2, 2, 0, 1), (3, 1, 0, 2), ((3, 1, 2), (2, 1, 3), (0, 0, 2), 1)]


@pytest.fixture(autouse=True)
def seeded_and_in_parts(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(_sparse, "_PART_ON_CPU", 1000)


def cloud(axes=3, count=30, channels=3, dtype=torch.float64):
    """Features, and distinct cells of two grids in no order."""
    grid = 2, *SHAPE[-axes:]
    cells = np.stack(np.unravel_index(torch.randperm(np.prod(grid))[:count].numpy(), grid), axis=1)
    return torch.randn(count, channels, dtype=dtype, requires_grad=True), torch.from_numpy(cells).int()


def tensor(package, features, cells):
    return package.SparseConvTensor(features, cells, list(SHAPE[1 - cells.shape[1] :]), 2)


def densely(features, cells):
    grid = features.new_zeros(2, *SHAPE[1 - cells.shape[1] :], features.shape[1])
    return grid.index_put(tuple(cells.T), features).movedim(-1, 1)


def kernel(package, layer):
    """(out, in, *size)."""
    return layer.weight.movedim((-1, -2), (0, 1)) if package is mmcv.ops else layer.weight.movedim(-1, 1)


def cut(sizes, axes):
    return [size if isinstance(size, int) else size[-axes:] for size in sizes]


def assert_as_dense(package, layer, dense, features, cells, active):
    """`active` marks the cells that must be in the result."""
    __tracebackhide__ = True
    result = layer(tensor(package, features, cells))
    assert sorted(result.indices.tolist()) == active.nonzero().tolist()
    assert list(result.spatial_shape) == list(active.shape[1:])

    def expected(*_):
        return dense(densely(features, cells)).movedim(1, -1)[tuple(result.indices.T)]

    leaves = features, *layer.parameters()
    assert_close(with_gradients(lambda *_: result.features, *leaves), with_gradients(expected, *leaves))
    return result


def reached(convolution, cells, layer, *options):
    marks = densely(torch.ones(len(cells), 1), cells)
    return convolution(marks, torch.ones(1, 1, *layer.kernel_size), None, *options)[:, 0] > 0


@each_package
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_regular(package, axes, window):
    size, *steps = cut(window, axes)
    layer, conv = (
        getattr(package, f"SparseConv{axes}d")(3, 4, size, *steps).double(),
        getattr(functional, f"conv{axes}d"),
    )
    features, cells = cloud(axes)
    active = reached(conv, cells, layer, *steps)
    assert_as_dense(
        package, layer, lambda x: conv(x, kernel(package, layer), layer.bias, *steps), features, cells, active
    )


@each_package
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("window", [(3, 1, 0, 1), (3, 2, 1, 1), (3, 1, 1, 2), ((1, 5, 3), 1, 0, 1)], ids=str)
def test_submanifold_is_centred_whatever_the_stride_and_padding(package, axes, window):
    layer = getattr(package, f"SubMConv{axes}d")(3, 4, *cut(window, axes)).double()
    features, cells = cloud(axes)

    def dense(maps):
        return getattr(functional, f"conv{axes}d")(maps, kernel(package, layer), layer.bias, 1, "same", window[3])

    active = densely(torch.ones(len(cells), 1), cells)[:, 0] > 0
    assert torch.equal(assert_as_dense(package, layer, dense, features, cells, active).indices, cells)


@each_package
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("window", [(3, 1, 1), (3, 2, 0), (2, 2, 2), ((3, 1, 2), (2, 1, 3), (1, 0, 0))], ids=str)
def test_transposed(package, axes, window):
    size, *steps = cut(window, axes)
    layer = getattr(package, f"SparseConvTranspose{axes}d")(3, 4, size, *steps).double()
    conv, (features, cells) = getattr(functional, f"conv_transpose{axes}d"), cloud(axes)

    def dense(maps):
        return conv(maps, kernel(package, layer).transpose(0, 1), layer.bias, *steps)

    assert_as_dense(package, layer, dense, features, cells, reached(conv, cells, layer, *steps))


@each_package
def test_an_inverse_layer_restores_the_cells(package):
    down = package.SparseConv3d(3, 4, 3, 2, 1, bias=False, indice_key="down")
    between, up = package.SubMConv3d(4, 4, 3, indice_key="same"), package.SparseInverseConv3d(4, 2, 3, "down")
    layers, (features, cells) = package.SparseSequential(down, between, between, up).double(), cloud()
    coarse = reached(functional.conv3d, cells, down, 2, 1)[:, None]

    def dense(maps):
        maps = functional.conv3d(maps, kernel(package, down), None, 2, 1)
        for _ in range(2):
            maps = functional.conv3d(maps, kernel(package, between), between.bias, 1, 1) * coarse
        return functional.conv_transpose3d(maps, kernel(package, up).transpose(0, 1), up.bias, 2, 1, (0, 1, 0))

    active = densely(torch.ones(len(cells), 1), cells)[:, 0] > 0
    assert torch.equal(assert_as_dense(package, layers, dense, features, cells, active).indices, cells)


@each_package
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1)])
def test_max_pooling_starts_from_zero(package, axes, window):
    layer, (features, cells) = getattr(package, f"SparseMaxPool{axes}d")(*window), cloud(axes, count=100)
    pool, active = (
        getattr(functional, f"max_pool{axes}d"),
        reached(getattr(functional, f"conv{axes}d"), cells, layer, *window[1:]),
    )
    assert_as_dense(package, layer, lambda maps: pool(maps, *window).relu(), features, cells, active)


@each_package
def test_each_of_equal_maxima_gets_the_whole_gradient(package):
    features, cells = torch.tensor([[2.0], [2], [1]], requires_grad=True), torch.eye(4, dtype=torch.int32)[1:]
    package.SparseMaxPool3d(2, 2)(tensor(package, features, cells)).features.backward(torch.tensor([[3.0]]))
    assert features.grad.flatten().tolist() == [3, 3, 0]


def test_mmcv_reads_a_smaller_kernels_table_with_its_first_weights():
    """As in Cylinder3D."""
    small, large, same = (
        mmcv.ops.SubMConv3d(3, 3, size, bias=False, indice_key="a").double() for size in ((1, 3, 3), 3, (1, 3, 3))
    )
    same.weight.data, shared = large.weight.data[:1], small(tensor(mmcv.ops, *cloud()))
    assert_close(large(shared).features, same(shared).features)


def network(package):
    return package.SparseSequential(
        package.SubMConv3d(3, 8, 3, bias=False, indice_key="fine"),
        torch.nn.BatchNorm1d(8),
        package.SubMConv3d(8, 5, 1),
        package.SparseConv3d(5, 6, 3, 2, 1, bias=False, indice_key="down"),
        package.SparseConv3d(6, 3, 1),
        package.SubMConv3d(3, 3, 3, bias=False),  # whose weight has one shape in both layouts
        package.SparseInverseConv3d(3, 4, 3, "down", bias=False),
        package.SparseConvTranspose3d(4, 4, 2, 2, bias=False),
        package.SparseMaxPool3d(3, 2),
    ).eval()


def output(package, model, features, cells):
    return model(tensor(package, features, cells)).dense()


@each_package
def test_no_cells(package):
    result, _ = with_gradients(output, package, network(package), *cloud(count=0, dtype=torch.float32))
    assert result.shape == (2, 4, 4, 7, 6) and not result.any()


@each_package
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_float32_layer_trains_under_autocast(package, dtype):
    layer, (features, cells) = package.SparseConv3d(3, 4, 3, 2), cloud(dtype=torch.float32)
    with torch.autocast("cpu", dtype):
        result = layer(tensor(package, features, cells)).features
    expected = layer(tensor(package, features, cells)).features
    assert result.dtype == dtype
    gradients = (torch.autograd.grad(each.sum(), [features, layer.weight]) for each in (result, expected))
    assert_close(*zip((result.float(), expected), gradients), rtol=0.02, atol=0.05)


@each_package
@pytest.mark.exhaustive
def test_compiled(package):
    torch.compiler.reset()
    model, arguments = network(package), cloud(dtype=torch.float32)
    compiled = torch.compile(output)
    assert_close(
        with_gradients(compiled, package, model, *arguments), with_gradients(output, package, model, *arguments)
    )


@each_package
@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (lambda new: [new.SubMConv3d(4, 3, 3)], r"features must have shape \(\w+, 4\)"),
        (lambda new: [new.SubMConv3d(3, 3, size, indice_key="a") for size in (5, 3)], "indice_key"),
        (lambda new: [new.SubMConv3d(3, 3, 3, indice_key="a"), new.SparseConv3d(3, 3, 3)] * 2, "indice_key"),
        (
            lambda new: [
                new.SparseConv3d(3, 3, 3, indice_key="a"),
                new.SparseConv3d(3, 3, 3),
                new.SparseInverseConv3d(3, 3, 3, "a"),
            ],
            "indice_key",
        ),
    ],
)
def test_what_cannot_match_is_refused(package, layers, message):
    with pytest.raises(ValueError, match=message):
        output(package, package.SparseSequential(*layers(package)), *cloud(dtype=torch.float32))


def saved(model):
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    return torch.load(io.BytesIO(file.getvalue()))


@with_the_real_one
@pytest.mark.parametrize("package", [spconv, supplied, mmcv.ops], ids=["spconv", "supplied", "mmcv"])
def test_the_real_ones_weights_load_and_give_its_outputs(package):
    real, ours, arguments = network(spconv), network(package), cloud(dtype=torch.float32)
    ours.load_state_dict(saved(real))
    with unported(), torch.no_grad():
        expected = output(spconv, real, *arguments)
    assert expected.any()
    assert_close(output(package, ours, *arguments), expected)


@with_the_real_one
def test_mmcvs_weights_load_into_the_real_one():
    """mmdetection3d converts them too, but scrambles those of 1 x 1 x 1."""
    source, real, arguments = network(mmcv.ops), network(spconv), cloud(dtype=torch.float32)
    real.load_state_dict(saved(source))
    with unported(), torch.no_grad():
        result = output(spconv, real, *arguments)
    assert_close(result, output(mmcv.ops, source, *arguments))


def test_mmcvs_layers_load_either_layout_or_refuse():
    source, arguments = network(supplied), cloud(dtype=torch.float32)
    state, first, second = saved(source), network(mmcv.ops), network(mmcv.ops)
    state._metadata["5"]["version"] = 2  # as under mmdetection3d
    first.load_state_dict(state)
    second.load_state_dict(saved(first))
    assert_close(output(mmcv.ops, second, *arguments), output(supplied, source, *arguments))
    with pytest.raises(ValueError, match=r"5\.weight fits both"):
        first.load_state_dict(dict(state))
    with pytest.raises(ValueError, match="only spconv heeds the stride"):
        mmcv.ops.SparseConv3d(2, 4, 1, 2).load_state_dict(saved(supplied.SparseConv3d(2, 4, 1, 2)))
    with pytest.raises(RuntimeError, match="size mismatch"):
        mmcv.ops.SparseConv3d(2, 4, 3).load_state_dict(saved(supplied.SparseConv3d(4, 2, 3)))


def test_a_whole_model_pickles_under_spconvs_names():
    model, arguments = network(spconv), cloud(dtype=torch.float32)
    data = pickle.dumps(model)
    assert b"geomops" not in data
    assert_close(output(spconv, pickle.loads(data), *arguments), output(spconv, model, *arguments))


def test_the_voxel_generator(rng):
    points, view = rng.random((500, 4), np.float32) * 1.2, importlib.import_module("cumm.tensorview")
    sizes = [0.2, 0.25, 0.5], [0, 0, 0, 1, 1, 1]
    with unported():
        expected = [each.numpy() for each in mmcv.ops.voxelization(torch.from_numpy(points), *sizes, 7, 30)]
    for module in utils, importlib.import_module("spconv.utils"):
        generator = module.Point2VoxelCPU3d(*sizes, 4, 30, 7)  # the real one's results live in it
        found = generator.point_to_voxel(view.from_numpy(points))
        assert_close([each.numpy() for each in found], expected, rtol=0, atol=0)
